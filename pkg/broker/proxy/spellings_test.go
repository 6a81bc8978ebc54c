package proxy

import "testing"

func TestCommonEchoesAreScrubbed(t *testing.T) {
	all := spellings("key+of/A=")
	for _, echo := range []string{
		"key+of/A=", "key of/A=", "key%2Bof%2FA%3D", "key%2bof%2fA%3d", "key%2Bof/A%3D", `key%2Bof\/A%3D`, "key+of%2FA%3D",
		"key%252Bof%252FA%253D", `key+of\/A=`, `key\u002Bof/A=`, `key+of/A\u003d`, "key&#43;of/A=", "key&#x2B;of/A=",
		"key+of&#x2F;A&#x3D;", "6b65792b6f662f413d",
	} {
		if got := all.scrubString("<" + echo + ">"); got != "<"+stars(echo)+">" {
			t.Errorf("%s became %s", echo, got)
		}
	}
}
