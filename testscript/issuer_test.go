package testscript

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/oauth2"
)

func init() { commands["issuer"] = startIssuer }

// issuer signs anyone in to ChatGPT. Its first access token is already due, and a refreshed one is $CHATGPT_TOKEN.
type issuer struct {
	sync.Mutex
	url, good string
	key       *rsa.PrivateKey
	log       *os.File
	asked     url.Values
	refresh   string
}

// startIssuer is `issuer`. Each request's path and grant type is a line of issuer.log.
func startIssuer(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) != 0, "issuer")
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	ts.Check(err)
	log, err := os.Create(ts.MkAbs("issuer.log"))
	ts.Check(err)
	i := &issuer{key: key, log: log, good: ts.Getenv("CHATGPT_TOKEN")}
	discovery := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	mux := http.NewServeMux()
	mux.Handle("/", discovery)
	mux.HandleFunc("/auth", i.authorize)
	mux.HandleFunc("/token", i.token)
	i.url = httptest.NewServer(mux).URL
	discovery.SetIssuer(i.url)
	ts.Setenv("SPORE_CHATGPT_ISSUER", i.url)
}

func (i *issuer) authorize(w http.ResponseWriter, r *http.Request) {
	i.Lock()
	defer i.Unlock()
	i.asked = r.URL.Query()
	_, _ = fmt.Fprintln(i.log, "authorize", i.asked.Get("client_id"), i.asked.Get("ext_agent_host_id"))
	http.Redirect(w, r, i.asked.Get("redirect_uri")+"?code=c&client_id=issued&state="+i.asked.Get("state"), http.StatusFound)
}

func (i *issuer) token(w http.ResponseWriter, r *http.Request) {
	i.Lock()
	defer i.Unlock()
	_, _ = fmt.Fprintln(i.log, r.FormValue("grant_type"))
	answer := map[string]any{"token_type": "Bearer", "scope": i.asked.Get("scope"), "access_token": i.good, "expires_in": 3600}
	switch {
	case r.FormValue("client_id") != "issued" || r.FormValue("resource") != "https://api.openai.com/v1":
		w.WriteHeader(http.StatusBadRequest)
		return
	case oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == i.asked.Get("code_challenge"):
		answer["access_token"], answer["expires_in"] = "an-access-token-that-is-due", 1
		answer["id_token"] = oidctest.SignIDToken(i.key, "k", oidc.RS256, fmt.Sprintf(
			`{"iss":%q,"aud":"issued","sub":"u","email":"u@example.com","nonce":%q,"exp":%d}`, i.url, i.asked.Get("nonce"), time.Now().Unix()+600))
	case r.FormValue("refresh_token") != i.refresh:
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	i.refresh = rand.Text()
	answer["refresh_token"] = i.refresh
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer)
}
