package hook

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
)

// The secret, body and signature of the example in GitHub's guide to validating deliveries.
const (
	secret    = "It's a Secret to Everybody"
	hello     = "Hello, World!"
	helloHMAC = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
)

func parseOne(t *testing.T, fields string) Hook {
	t.Helper()
	hooks, err := Parse(config.ServerFile{Path: "hooks.json", Text: []byte(`{"h": {"spore": "q3", ` + fields + `}}`)})
	if err != nil {
		t.Fatal(err)
	}
	return hooks[0]
}

func preset(t *testing.T, name string) Hook {
	return parseOne(t, `"verify": {"preset": "`+name+`", "secret": "${S}"}`)
}

func TestProofs(t *testing.T) {
	now := time.Unix(1700000000, 0)
	// Made with openssl dgst.
	const stripeMAC, sha1Base64 = "76c83fd0acdf22faed320674fe8e04d528cfe8a17905e720a9611e40677c03b7", "AdwQ0Mg+cu0kYhnN2RZpZn/iylk="
	for _, c := range []struct{ verify, header, proof string }{
		{`"preset": "github", "secret": "${S}"`, "x-hub-signature-256", "sha256=" + helloHMAC},
		{`"preset": "gitea", "secret": "${S}"`, "x-gitea-signature", helloHMAC},
		{`"preset": "forgejo", "secret": "${S}"`, "x-forgejo-signature", strings.ToUpper(helloHMAC)},
		{`"preset": "gitlab", "secret": "${S}"`, "x-gitlab-token", secret},
		{`"preset": "stripe", "secret": "${S}"`, "stripe-signature", "t=1700000000,v1=" + helloHMAC + ",v1=" + stripeMAC},
		{`"hmac": "sha1", "header": "X-Sig", "encoding": "base64", "secret": "${S}"`, "x-sig", sha1Base64},
		{`"header": "Authorization", "prefix": "Bearer ", "token": "${S}"`, "authorization", "Bearer " + secret},
		{`"header": "Authorization", "prefix": "Bearer ", "token": "${S}"`, "authorization", "bearer " + secret},
	} {
		h := parseOne(t, `"verify": {`+c.verify+`}`)
		open := func(proof, body, secret string) error {
			_, err := h.Open(Request{Headers: map[string]string{c.header: proof}, Body: []byte(body)}, secret, now)
			return err
		}
		if err := open(c.proof, hello, secret); err != nil || h.Problem != nil {
			t.Errorf("%s: %v, %v", c.verify, err, h.Problem)
		}
		wrong := map[string]error{
			"no proof": open("", hello, secret), "half of it": open(c.proof[:len(c.proof)/2], hello, secret), "another secret": open(c.proof, hello, secret+"!"),
		}
		if h.Verify.HMAC != "" {
			wrong["another body"] = open(c.proof, hello+"\n", secret)
		}
		for what, err := range wrong {
			if !fault.Is(err, fault.Unverified) {
				t.Errorf("%s with %s: %v", c.verify, what, err)
			}
		}
		signed(t, h, hello, now)
	}
}

func signed(t *testing.T, h Hook, body string, at time.Time, headers ...string) Delivery {
	t.Helper()
	r := Request{Headers: map[string]string{}, Body: []byte(body)}
	for i := 0; i < len(headers); i += 2 {
		r.Headers[headers[i]] = headers[i+1]
	}
	h.Verify.Sign(&r, "", secret, at)
	d, err := h.Open(r, secret, at)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestStripeTolerance(t *testing.T) {
	h, now := preset(t, "stripe"), time.Unix(1700000000, 0)
	for skew, good := range map[time.Duration]bool{300: true, -300: true, 301: false, -301: false} {
		r := Request{Headers: map[string]string{}, Body: []byte("{}")}
		h.Verify.Sign(&r, "", secret, now.Add(skew*time.Second))
		if _, err := h.Open(r, secret, now); (err == nil) != good {
			t.Errorf("%d s off: %v", skew, err)
		}
	}
}

func TestRepeats(t *testing.T) {
	stripe, github, plain := preset(t, "stripe"), preset(t, "github"), parseOne(t, `"verify": {"token": "${S}"}`)
	key := func(h Hook, body string, headers ...string) string {
		return signed(t, h, body, time.Now(), headers...).Key
	}
	if key(stripe, `{"id":"evt_1","pending_webhooks":2}`) != key(stripe, `{"id":"evt_1","pending_webhooks":1}`) || key(stripe, `{"id":"evt_1"}`) == key(stripe, `{"id":"evt_2"}`) {
		t.Error("Stripe's events are not told by their id")
	}
	if key(github, "{}", "x-github-delivery", "1") != key(github, "{}", "x-github-delivery", "2") {
		t.Error("an unsigned id made a replay new")
	}
	if key(plain, "down", idempotencyKey, "1") == key(plain, "down", idempotencyKey, "2") || key(plain, "down") != key(plain, "down", "user-agent", "x") {
		t.Error("a sender cannot tell equal bodies apart by their key")
	}
}

func TestFormPayload(t *testing.T) {
	h := parseOne(t, `"verify": {"preset": "github", "secret": "${S}"}, "accept": {"payload": {"required": ["note"]}}`)
	d := signed(t, h, "payload="+url.QueryEscape(`{"note": "a+b `+secret+`"}`), time.Now())
	if string(d.Payload) != `{"note": "a+b [secret]"}` || d.Filtered != "" {
		t.Errorf("%s, filtered %q", d.Payload, d.Filtered)
	}
}

func TestAsTyped(t *testing.T) {
	h := parseOne(t, `"verify": {"preset": "GitHub", "secret": " ${S} "}, "prompt": "\u001b[32mLook.\u0000", "maxBytes": 2048`)
	if h.Problem != nil || h.Verify.Preset != "github" || h.Verify.Variable != "S" || h.Prompt != "Look." || h.MaxBytes != 2048 {
		t.Errorf("%+v", h)
	}
}

func TestMistakes(t *testing.T) {
	const token = `"verify": {"token": "${S}"}, `
	for fields, want := range map[string]string{
		`"prompt": "x"`:                                  "never open to all",
		`"verify": {"token": "hunter2"}`:                 "h.verify.token: this must name a variable",
		`"verify": {"secret": "${S}"}`:                   "goes with a preset or with hmac",
		`"verify": {"hmac": "sha256", "secret": "${S}"}`: "names no header",
		token + `"accept": {"events": ["push"]}`:         "only a preset",
		token + `"accept": {"header": "X-Kind"}`:         "go together",
		token + `"accept": {"events": "push, star"}`:     "would match nothing",
		token + `"accept": {"payload": null}`:            "not an object",
		token + `"perHour": 0`:                           "h.perHour",
		token + `"maxBytes": "1GB"`:                      "past the limit",
		token + `"maxWait": 30`:                          "h.maxWait",
		token + `"to": "example.com"`:                    "h.to",
		token + `"perDay": 1, "perDay": 2`:               "set twice",
	} {
		if problem := parseOne(t, fields).Problem; problem == nil || !strings.Contains(problem.Error(), want) || strings.Contains(problem.Error(), "hunter2") {
			t.Errorf("%s: %v", fields, problem)
		}
	}
}

func TestParseRoute(t *testing.T) {
	for output, want := range map[string]Route{
		"\n":                              {},
		`{"wait": 0, "summary": null}`:    {},
		`{"ask": true}`:                   {Ask: true},
		`{"ask": false, "wait": "1s"}`:    {Wait: time.Second},
		`{"wait": 90, "batch": 7}`:        {Wait: 90 * time.Second, Batch: "7"},
		`{"wait": "5m", "replaces": "a"}`: {Wait: 5 * time.Minute, Batch: "a", Replaces: true},
	} {
		if got, err := ParseRoute([]byte(output)); got != want || err != nil {
			t.Errorf("%s: %+v, %v", output, got, err)
		}
	}
	for _, output := range []string{`{"wait": -1}`, `{"wait": 1e300}`, `{"wait": "1m", "drop": true}`, `{"ask": "me"}`, "later"} {
		if got, err := ParseRoute([]byte(output)); err == nil || got != (Route{}) {
			t.Errorf("%s: %+v", output, got)
		}
	}
}
