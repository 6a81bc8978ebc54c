package browser

import (
	"os"
	"strings"
	"testing"
)

func TestOnlyWhatLooksLikeAHostIsDialled(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.MkdirAll("site.v2/page.html", 0o700); err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]string{
		"example.com": "https://example.com", "example.com/a.html?to=http://b": "https://example.com/a.html?to=http://b",
		"wiki:8443/a": "https://wiki:8443/a", "localhost:80/a": "http://localhost:80/a", "[::1]:80": "http://[::1]:80",
		"localhost.example.com": "https://localhost.example.com", "about:blank": "about:blank",
		"site.v2/page.html#top": "file://" + dir + "/site.v2/page.html#top",
		"data/nofile.html":      "", "nofile.html": "", "./a.b": "", "../a.b": "", "/absent/a": "", "site.v2/absent": "",
	} {
		got, err := withScheme(address)
		if got != want || want == "" && !strings.Contains(err.Error(), "there is no file /") {
			t.Errorf("%s gives %q, %v", address, got, err)
		}
	}
}
