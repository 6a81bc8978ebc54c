package credential

import (
	"regexp"
	"slices"
	"testing"
)

// The tokens are made up, and joined here so that no scanner takes this file for a leak.
const (
	random = "9fQ2xL7mB4vR8tZ1cW5nH3kD6pY0aFaKe7s1"
	github = "ghp" + "_" + random
	aws    = "AKIA" + "FAKE2B7Q4ZX5N3WM"
)

func TestEveryRuleCompiles(t *testing.T) {
	for _, r := range rules {
		if pattern, err := regexp.Compile(r.pattern); err != nil || r.group > pattern.NumSubexp() {
			t.Errorf("%s: %v", r.name, err)
		}
	}
}

func TestTokens(t *testing.T) {
	for text, want := range map[string][]string{
		"remote " + github + " failed":         {github},
		`{"id":"` + aws + `"}`:                 {aws},
		"url: postgres://app:fake7pass@db/app": {"fake7pass"},
		`"-----BEGIN PRIVATE KEY-----\n` + random + `\n-----END PRIVATE KEY-----\n"`: {random},
		"postgres://postgres:postgres@db/app https://u:${TOKEN}@host":                nil,
		"commit 3f786850e387550fdab836ed7e6dc881de23001b sha512-" + random:           nil,
		"return s.buildAuthorizationHeader ":                                         nil,
		"a key begins with -----BEGIN PRIVATE KEY----- and " + random:                nil,
	} {
		if got := slices.Compact(Tokens([]byte(text))); !slices.Equal(got, want) {
			t.Errorf("%s gives %q", text, got)
		}
	}
}

func TestSettings(t *testing.T) {
	for _, text := range []string{
		"export STRIPE_KEY=fake7pass", `db_password = "fake7pass"`, `{"clientSecret":"fake7pass"}`, "  password: fake7pass\r\n", "<password>fake7pass</password>",
		`define( 'DB_PASSWORD', 'fake7pass' );`, `<add key="ClearTextPassword" value="fake7pass" />`, `$c['password'] = 'fake7pass';`, "'secret' => 'fake7pass',",
		"  pass: fake7pass", "web1 ansible_ssh_pass=fake7pass", `{"smtpPass": "fake7pass"}`,
		"mysqldump -uroot -pfake7pass db", "sshpass -p 'fake7pass' ssh web1", "curl -s -u me:fake7pass https://example.com", "docker login --password fake7pass",
	} {
		if got := slices.Compact(Settings([]byte(text), false)); !slices.Equal(got, []string{"fake7pass"}) {
			t.Errorf("%s gives %q", text, got)
		}
	}
	for _, text := range []string{
		"POSTGRES_PASSWORD=postgres", "password: ${DB_PASSWORD}", "export API_KEY=$(pass show api)", "API_KEY=your-key-here1", `"password": "Contraseña"`,
		`"reset-password": "^1.2.3"`, `"nextPageToken": "` + random + `"`, `"key": "` + random + `"`, "name,password,email2\n", "SSH_KEY=~/.ssh/id_2",
		`"last_pass": "2026-01-02T10:00Z"`, "bypass: cache-v2-only", `mysql -p"$db_pass1" db`, "mysql --port 3306 -p app_2026", "curl -u me:$token_2 https://example.com",
	} {
		if got := Settings([]byte(text), false); got != nil {
			t.Errorf("%s gives %q", text, got)
		}
	}
	for _, text := range []string{`{"cookies": [{"name": "sid", "value": "` + random + `"}]}`, `{"bearer": "` + random + `"}`} {
		if got := Settings([]byte(text), false); !slices.Equal(got, []string{random}) {
			t.Errorf("%s gives %q", text, got)
		}
	}
	if got := Settings([]byte("password = form.password1"), true); got != nil {
		t.Errorf("an expression gives %q", got)
	}
}

func TestValuesLeaveCommonWordsAlone(t *testing.T) {
	text := "NODE_ENV=production\nPORT=5432\nHOST=db.example.com\nDB_PASSWORD=postgres\nSMTP_PASSWORD_2='two words 7'\nOTHER=" + random + "\nTOKEN_URL=https://example.com/v2\n" +
		"SECRETS_REGION=us-east-1\nSECRET_ALGORITHM=aes-256-gcm\n"
	if got := Values([]byte(text)); !slices.Equal(got, []string{"DB_PASSWORD=postgres", "two words 7", random}) {
		t.Errorf("got %q", got)
	}
}
