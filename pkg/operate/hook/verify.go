package hook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
)

const (
	// MinSecret is the fewest characters that a secret may have.
	MinSecret = 16
	// stripeTolerance is how far a signed timestamp may be from now.
	stripeTolerance = 5 * time.Minute
	stripe          = "stripe"
)

// Verify says how a sender proves itself: with an HMAC of the body in Header, or else with the secret
// itself, in Header or as the last part of the path.
type Verify struct {
	Preset   string `json:"preset,omitempty"`
	HMAC     string `json:"hmac,omitempty"`
	Header   string `json:"header,omitempty"`
	Encoding string `json:"encoding,omitempty"`
	Prefix   string `json:"prefix,omitempty"`
	// Variable holds the secret.
	Variable string `json:"variable"`

	eventHeader, idHeader string
}

func presets() []Verify {
	return []Verify{
		{Preset: "github", HMAC: "sha256", Header: "x-hub-signature-256", Prefix: "sha256=", eventHeader: "x-github-event", idHeader: "x-github-delivery"},
		{Preset: "gitlab", Header: "x-gitlab-token", eventHeader: "x-gitlab-event", idHeader: "x-gitlab-event-uuid"},
		{Preset: "gitea", HMAC: "sha256", Header: "x-gitea-signature", eventHeader: "x-gitea-event", idHeader: "x-gitea-delivery"},
		{Preset: "forgejo", HMAC: "sha256", Header: "x-forgejo-signature", eventHeader: "x-forgejo-event", idHeader: "x-forgejo-delivery"},
		{Preset: stripe, HMAC: "sha256", Header: "stripe-signature"},
	}
}

func (v *Verify) read(entry config.Entry) error {
	var names []string
	for _, preset := range presets() {
		names = append(names, preset.Preset)
	}
	var token, secret string
	err := entry.Read(config.Fields{
		"preset":   config.Parsed(&v.Preset, oneOf(names...)),
		"hmac":     config.Parsed(&v.HMAC, oneOf("sha256", "sha1")),
		"encoding": config.Parsed(&v.Encoding, oneOf("hex", "base64")),
		"header":   config.Parsed(&v.Header, headerName),
		"prefix":   config.Text(&v.Prefix),
		"secret":   config.Variable(&secret),
		"token":    config.Variable(&token),
	})
	switch {
	case err != nil:
		return err
	case (secret == "") == (token == ""):
		return entry.Wrong("it needs either a secret or a token")
	case v.Preset != "" && *v != Verify{Preset: v.Preset}:
		return entry.Wrong("a preset takes only a secret")
	case v.Preset != "":
		*v = presets()[slices.Index(names, v.Preset)]
	case (secret != "") != (v.HMAC != ""):
		return entry.Wrong("a secret goes with a preset or with hmac, and a token with neither")
	case v.Header == "" && (v.HMAC != "" || v.Prefix != ""):
		return entry.Wrong("it names no header")
	case v.HMAC == "" && v.Encoding != "":
		return entry.Wrong("encoding goes with hmac")
	}
	v.Variable = cmp.Or(secret, token)
	return nil
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) { return frontmatter.OneOf[string](choices...)(strings.ToLower(text)) }
}

// String names the scheme.
func (v Verify) String() string {
	switch {
	case v.Preset != "" || v.Variable == "":
		return v.Preset
	case v.HMAC != "":
		return "hmac " + v.HMAC + " in " + v.Header
	}
	return "token in " + cmp.Or(v.Header, "the path")
}

// Secret finds the hook's secret through env.
func (v Verify) Secret(env func(string) string) (string, error) {
	secret := strings.TrimSpace(env(v.Variable))
	if len(secret) < MinSecret {
		return "", fault.New(fault.BadConfig, "%s is not set to a secret of at least %d characters", v.Variable, MinSecret).
			Hint("set it in spore's environment file")
	}
	return secret, nil
}

func (v Verify) mac(secret string, parts ...[]byte) []byte {
	algorithm := sha256.New
	if v.HMAC == "sha1" {
		algorithm = sha1.New
	}
	mac := hmac.New(algorithm, []byte(secret))
	for _, part := range parts {
		mac.Write(part)
	}
	return mac.Sum(nil)
}

// SameSecret compares two secrets in a time that reveals neither their content nor their length.
func SameSecret(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(x[:], y[:])
}

// check verifies a request. Its errors are recorded, so they quote nothing from the request.
func (v Verify) check(r Request, secret string, now time.Time) error {
	proof, where := r.PathToken, "the path"
	if v.Header != "" {
		proof, where = r.Headers[v.Header], "the header "+v.Header
	}
	if proof == "" {
		return fault.New(fault.Unverified, "no proof in %s", where).Hint("give the sender the secret in %s", v.Variable)
	}
	// HTTP lets a client write a scheme, such as Bearer, in any case.
	prefix := proof[:min(len(v.Prefix), len(proof))]
	good := strings.EqualFold(prefix, v.Prefix)
	proof = strings.TrimSpace(proof[len(prefix):])
	switch {
	case v.Preset == stripe:
		var signedAt time.Time
		if signedAt, good = v.checkStripe(proof, r.Body, secret); good && now.Sub(signedAt).Abs() > stripeTolerance {
			return fault.New(fault.Unverified, "the signature's time is over 5 minutes from this host's").Hint("check this machine's clock")
		}
	case v.HMAC != "":
		good = good && v.matches(proof, v.mac(secret, r.Body))
	default:
		good = good && SameSecret(proof, secret)
	}
	if !good {
		return fault.New(fault.Unverified, "the proof in %s is wrong", where).Hint("check that the sender has the secret in %s", v.Variable)
	}
	return nil
}

func (v Verify) matches(signature string, mac []byte) bool {
	decode := hex.DecodeString
	if v.Encoding == "base64" {
		decode = base64.StdEncoding.DecodeString
	}
	given, err := decode(signature)
	return err == nil && hmac.Equal(given, mac)
}

// checkStripe verifies a header like "t=TIME,v1=MAC,v1=MAC". It has several signatures while a secret is being replaced.
func (v Verify) checkStripe(header string, body []byte, secret string) (signedAt time.Time, good bool) {
	var stamp string
	var signatures []string
	for part := range strings.SplitSeq(header, ",") {
		switch key, value, _ := strings.Cut(strings.TrimSpace(part), "="); key {
		case "t":
			stamp = value
		case "v1":
			signatures = append(signatures, value)
		}
	}
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	mac := v.mac(secret, []byte(stamp+"."), body)
	return time.Unix(seconds, 0), err == nil && slices.ContainsFunc(signatures, func(s string) bool { return v.matches(s, mac) })
}

// Sign adds to a request what its sender would add: the proof, and the event's header if the preset has one.
func (v Verify) Sign(r *Request, event, secret string, now time.Time) {
	if v.eventHeader != "" && event != "" {
		r.Headers[v.eventHeader] = event
	}
	switch {
	case v.Header == "":
		r.PathToken = secret
	case v.HMAC == "":
		r.Headers[v.Header] = v.Prefix + secret
	case v.Preset == stripe:
		stamp := strconv.FormatInt(now.Unix(), 10)
		r.Headers[v.Header] = "t=" + stamp + ",v1=" + hex.EncodeToString(v.mac(secret, []byte(stamp+"."), r.Body))
	case v.Encoding == "base64":
		r.Headers[v.Header] = v.Prefix + base64.StdEncoding.EncodeToString(v.mac(secret, r.Body))
	default:
		r.Headers[v.Header] = v.Prefix + hex.EncodeToString(v.mac(secret, r.Body))
	}
}
