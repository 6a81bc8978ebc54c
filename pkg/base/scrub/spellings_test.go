package scrub

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCommonEchoesAreScrubbed(t *testing.T) {
	all := Spellings("key+of/A=")
	var set Set
	set.Add("key+of/A=")
	for _, echo := range []string{
		"key+of/A=", "key of/A=", "key%2Bof%2FA%3D", "key%2bof%2fA%3d", "key%2Bof/A%3D", `key%2Bof\/A%3D`, "key+of%2FA%3D",
		"key%252Bof%252FA%253D", `key+of\/A=`, `key\u002Bof/A=`, `key+of/A\u003d`, "key&#43;of/A=", "key&#x2B;of/A=",
		"key+of&#x2F;A&#x3D;", "6b65792b6f662f413d",
	} {
		if got := all.String("<" + echo + ">"); got != "<"+stars(echo)+">" || set.String(echo) != stars(echo) {
			t.Errorf("%s became %s", echo, got)
		}
	}
}

func TestScrubbingIgnoresChunkBoundaries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var needles Needles
		for _, needle := range rapid.SliceOfN(rapid.StringMatching("[ab]{1,5}"), 1, 3).Draw(t, "needles") {
			needles = append(needles, []byte(needle))
		}
		s := needles.Stream()
		var text, got []byte
		for _, piece := range rapid.SliceOf(rapid.StringMatching("[abc]{0,6}")).Draw(t, "pieces") {
			text, got = append(text, piece...), append(got, s.Next([]byte(piece), false)...)
			if strings.HasSuffix(piece, "c") && len(got) != len(text) {
				t.Fatal("bytes that begin no needle were held back")
			}
		}
		want := bytes.Clone(text)
		for at := range text {
			for _, needle := range needles {
				if bytes.HasPrefix(text[at:], needle) {
					Hide(want[at : at+len(needle)])
				}
			}
		}
		if got = append(got, s.Next(nil, true)...); !bytes.Equal(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
