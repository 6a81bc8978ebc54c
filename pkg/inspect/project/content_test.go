package project

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func put(t testing.TB, path, text string) {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// untracked makes a tree of settings that hold no secret, which is the most work for a survey.
func untracked(t testing.TB, files int) string {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	text := strings.Repeat(`{"key": "task-3f786850e387550fdab836ed7e6d", "title": "an ordinary row of data, with words"}`+"\n", 20)
	for i := range files {
		put(t, fmt.Sprintf("%s/d%03d/f%d.json", root, i/20, i), text)
	}
	time.Sleep(30 * time.Millisecond) // a file that has only just changed is not cached
	return root
}

func surveyed(t testing.TB, g *Guard) Survey {
	t.Helper()
	found, err := g.Survey()
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestWhereCommonToolsKeepCredentials(t *testing.T) {
	const word, key = "fake7pass", "FAKE9fQ2xL7mB4vR8tZ1cW5n"
	root, _ := filepath.EvalSymlinks(t.TempDir())
	files := map[string]string{
		".kube/config":                        "users:\n- user:\n    token: " + key,
		".terraformrc":                        `credentials "app.terraform.io" { token = "` + key + `.atlasv1.` + key + `" }`,
		"terraform.tfstate.backup":            "{}",
		"terraform.tfstate.1700000000.backup": `{"password": "` + word + `"}`,
		".my.cnf":                             "[client]\npassword=" + word,
		".pg_service.conf":                    "[db]\npassword=" + word,
		".boto":                               "aws_secret_access_key = " + key,
		".sentryclirc":                        "[auth]\ntoken=" + key,
		".cargo/credentials.toml":             `token = "` + word + `"`,
		".bundle/config":                      `BUNDLE_GEMS__EXAMPLE__COM: "me:` + key + `"`,
		".gem/credentials":                    ":rubygems_api_key: " + word,
		".config/gh/hosts.yml":                "    oauth_token: " + word,
		".streamlit/secrets.toml":             `db = "x"`,
		".flaskenv":                           "SECRET_KEY=" + word,
		"auth.json":                           `{"github-oauth": {"github.com": "` + key + `"}}`,
		"key.properties":                      "storePassword=" + word,
		"local.settings.json":                 `{"Values": {"Storage": "AccountName=a;AccountKey=` + key + `==;Suffix=b"}}`,
		"appsettings.Development.json":        `{"Default": "Server=db;User Id=sa;Password=` + word + `;Encrypt=true"}`,
		"client_secret_1.json":                `{"installed": {"client_secret": "` + word + `"}}`,
		"wg0.conf":                            "PrivateKey = " + key + "=",
		"rclone.conf":                         "pass = " + key,
		"http-client.private.env.json":        `{"dev": {"password": "` + word + `"}}`,
		"docker-compose.override.yml":         "    - DB_PASSWORD=" + word,
		"k8s/db.yaml":                         "kind: Secret\ndata:\n  db: " + key,
		"secrets/db":                          word,
		"admin_accessKeys.csv":                "Access key ID,Secret access key\nAKIA" + "FAKE2B7Q4ZX5N3WM," + key,
		"cookies.txt":                         "# Netscape HTTP Cookie File\n.example.com\tTRUE\t/\tTRUE\t0\tsession\t" + key,
		"requests.http":                       "Authorization: Bearer " + key,
		"fastlane/api_key.json":               `{"key": "` + key + `"}`,
	}
	put(t, root+"/.gitignore", "*\n")
	for path, text := range files {
		put(t, filepath.Join(root, path), text+"\n")
	}
	found := surveyed(t, &Guard{Root: root})
	for path := range files {
		if !slices.Contains(found.Hide, filepath.Join(root, path)) {
			t.Errorf("%s is readable", path)
		}
	}
}

func TestCacheSparesOnlyUnchangedFiles(t *testing.T) {
	root, cache := untracked(t, 60), t.TempDir()
	surveyed(t, &Guard{Root: root, Cache: cache})
	put(t, root+"/d000/f0.json", `{"password": "FAKE9fQ2xL7mB4vR8tZ1"}`)
	again := &Guard{Root: root, Cache: cache}
	if found := surveyed(t, again); !slices.Equal(found.Hide, []string{root + "/d000/f0.json"}) || again.clean.added != 0 {
		t.Errorf("it hides %q, and read %d clean files again", found.Hide, again.clean.added)
	}
}

func TestARememberedSurveyFindsWhatANewOneDoes(t *testing.T) {
	root, cache := untracked(t, 800), t.TempDir()
	surveyed(t, &Guard{Root: root, Cache: cache})
	for _, path := range []string{"d007/.env", "d008/new/id_rsa", "d009/.ssh/config"} {
		put(t, filepath.Join(root, path), "API_KEY=FAKE9fQ2xL7mB4vR8tZ1\n")
	}
	hide := []string{"f220.json"} // in a directory that has not changed
	got, want := surveyed(t, &Guard{Root: root, Cache: cache, Hide: hide}), surveyed(t, &Guard{Root: root, Hide: hide})
	if !reflect.DeepEqual(got, want) || len(got.Hide) != 4 {
		t.Errorf("it finds %+v, and a new one %+v", got, want)
	}
}

func TestLookAgainInListedAndWatchedDirectories(t *testing.T) {
	root := untracked(t, 2*listedEntries)
	g := &Guard{Root: root, Watch: true}
	if surveyed(t, g); len(g.lookout.listed) == 0 || len(g.lookout.watched) == 0 {
		t.Fatalf("%d are listed and %d watched", len(g.lookout.listed), len(g.lookout.watched))
	}
	for i, path := range []string{"d000/.env", "d019/.env", "d019/new/deep/.env.local", "d019/new/deep/.env.local", "d000/new/.envrc", "d019/f399.json"} {
		value := fmt.Sprintf("FAKE-value-%d", i)
		put(t, filepath.Join(root, path), "API_KEY="+value+"\n")
		if err := g.LookAgain(); err != nil {
			t.Fatal(err)
		}
		if got := g.Learnt(); !slices.Equal(got, []string{value}) {
			t.Errorf("after writing %s it has learnt %q", path, got)
		}
	}
}

func BenchmarkSurvey(b *testing.B) {
	root, cache := untracked(b, 100_000), b.TempDir()
	watching := &Guard{Root: root, Cache: cache, Watch: true}
	surveyed(b, watching)
	for name, job := range map[string]func(){
		"first":  func() { surveyed(b, &Guard{Root: root}) },
		"cached": func() { surveyed(b, &Guard{Root: root, Cache: cache}) },
		"again":  func() { _ = watching.LookAgain() },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				job()
			}
		})
	}
}
