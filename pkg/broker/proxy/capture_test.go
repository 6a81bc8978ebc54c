package proxy

import "testing"

func TestWhatIsNamedLikeACredentialIsHidden(t *testing.T) {
	for text, want := range map[string]string{
		`{"Access_Token" : "a\"b", "max_tokens": 5, "İ": "token"}`: `{"Access_Token" : "****", "max_tokens": 5, "İ": "token"}`,
		`/p?key=abc&monkey=abc&client_secret=abc`:                  `/p?key=***&monkey=abc&client_secret=***`,
		`{"password": "cut sho`:                                    `{"password": "*******`,
	} {
		got := []byte(text)
		if hideCredentials(got); string(got) != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestABodyPastTheLimitIsCutAndSaysSo(t *testing.T) {
	for _, size := range []int{maxCapturedBody, maxCapturedBody + 1} {
		c := &capture{proxy: &Proxy{}}
		n, _ := bodyWriter{c, &c.whole.ReplyBody}.Write(make([]byte, size))
		if whole, cut := c.finish(nil); n != size || len(whole.ReplyBody) != maxCapturedBody || cut != (size > maxCapturedBody) {
			t.Errorf("of %d bytes, %d passed and %d are kept; cut is %t", size, n, len(whole.ReplyBody), cut)
		}
	}
}
