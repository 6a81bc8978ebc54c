package scrub

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	key      = "sk-fake-9fQ2xL7mB4vR8tZ1cW5nH3kD6pY0"
	password = "not \"real\"/pass7"
)

func sample() *Set {
	var s Set
	s.Add(key, password, "short", "postgres://app@localhost:5432/app")
	return &s
}

func stars(text string) string { return strings.Repeat("*", len(text)) }

func TestString(t *testing.T) {
	for text, want := range map[string]string{
		"a " + key + password + " b": "a " + stars(key+password) + " b",
		"cut " + key[:17]:            "cut " + stars(key[:17]),
		key[11:27] + "\n":            stars(key[11:27]) + "\n",
		"sk-fake-other, short":       "sk-fake-other, short",
		"app@localhost:5432/app":     "app@localhost:5432/app",
	} {
		if got := sample().String(text); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
	for _, before := range []string{"", "K=", "KEY="} {
		if got := sample().String(base64.StdEncoding.EncodeToString([]byte(before + key))); strings.Count(got, "*") < len(key) {
			t.Errorf("in base64, %s is left", got)
		}
	}
}

func TestJSONStaysJSON(t *testing.T) {
	text := `{"a": "x\n` + key[27:] + `", "b":"\n` + key[len(key)-17:] + `\u0041", "c": "not \u0022real\"\/pass7"}`
	var got map[string]string
	if err := json.Unmarshal([]byte(sample().JSON(text)), &got); err != nil {
		t.Fatal(err)
	}
	if got["a"] != "x\n"+key[27:] || got["b"] != "\n"+stars(key[:17])+"A" || got["c"] != stars(password) {
		t.Errorf("got %q", got)
	}
}

func TestWriterInPiecesOfAnySize(t *testing.T) {
	text := strings.Repeat("some "+key+" and "+password+"\n", 5) + "sk-f"
	for size := 1; size < 80; size++ {
		var got strings.Builder
		w := sample().Writer(&got)
		for at := 0; at < len(text); at += size {
			_, _ = w.Write([]byte(text[at:min(len(text), at+size)]))
		}
		if !strings.HasSuffix(got.String(), "\n") {
			t.Fatalf("pieces of %d: a whole line was held back, or the start of a key was not", size)
		}
		if _ = w.Flush(); got.String() != sample().String(text) {
			t.Fatalf("pieces of %d give %q", size, got.String())
		}
	}
}

func TestFileAcrossBlocks(t *testing.T) {
	text := strings.Repeat("a line with "+password+" in it\n", 70_000)
	path := filepath.Join(t.TempDir(), "out")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	_, _ = file.WriteString(text)
	if err := sample().File(file); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != strings.ReplaceAll(text, password, stars(password)) {
		t.Error("the file is not as its text would be")
	}
}
