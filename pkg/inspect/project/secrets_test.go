package project

import (
	"strings"
	"testing"
)

func TestNamesAsPeopleGiveThem(t *testing.T) {
	for want, names := range map[secrecy]string{
		secret: ".env|.ENV|.env2|.env copy|.env copy 2|.env (1)|.env - Copy|.env.txt|.env.local.bak.old|prod.env~|" +
			"id_rsa.txt|id_rsa (1)|cert.PFX|release.keystore",
		secretIfKey:  "server.PEM|PRIVATE.KEY|key.pem.txt|server (1).pem|server.pem copy",
		perhapsKey:   "id_ed25519_github.com|id_rsa.pub|private_key.txt|Deploy Key|serviceAccount.JSON",
		secretInPart: ".yarnrc|.npmrc.bak",
		public:       ".env.example|.env.example copy|.ENV.SAMPLE|.envrc|.environment|debug.keystore|keyboard.go|notes.txt|my.env notes.md|.txt| 1|#",
	} {
		for name := range strings.SplitSeq(names, "|") {
			if got := secrecyOf(name); got != want {
				t.Errorf("%q has secrecy %d, not %d", name, got, want)
			}
		}
	}
}

func TestAKeyIsKnownByItsStart(t *testing.T) {
	const key = "-----BEGIN PRIVATE KEY-----\nAAAA\n"
	for content, want := range map[string]bool{
		key: true, "Bag Attributes\n    localKeyID: 01\n" + key: true, "PuTTY-User-Key-File-3: ssh-ed25519\n": true,
		"const sample = `\n" + key: false, "Bag Attributes\n-----BEGIN CERTIFICATE-----\n": false, "ssh-ed25519 AAAA": false,
	} {
		if isPrivateKey([]byte(content)) != want {
			t.Errorf("%q: want %v", content, want)
		}
	}
}

func TestYarnsTokenIsBlanked(t *testing.T) {
	got := string(redact(".yarnrc", []byte("registry \"https://npm.example\"\n\"//npm.example/:_authToken\" \"hunter2==\"\n")))
	if strings.Contains(got, "hunter2") || !strings.Contains(got, `registry "https://npm.example"`) {
		t.Errorf("got %q", got)
	}
}
