package project

import "testing"

func FuzzGitConfig(f *testing.F) {
	const earlier = "[core]\n\thooksPath = hooks\n"
	f.Add([]byte(earlier + "[alias]\n\tx = !sh\n[remote \"up\"]\n\turl = https://a:b@example.com/a\n"))
	f.Add([]byte("[core] pager = \"a\\\nb\" ; c\r\n"))
	f.Fuzz(func(t *testing.T, config []byte) {
		_ = VetGitConfig("/app", "/app/.git", []byte(earlier), config)
		if len(redact("config", config)) != len(config) {
			t.Fatal("its stand-in has another size")
		}
	})
}
