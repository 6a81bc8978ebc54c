package schedule

import (
	"testing"
	"time"

	"github.com/spore/spore/pkg/fault"
)

func FuzzParse(f *testing.F) {
	for _, fields := range []string{
		"when: 0 9 * * 1-5\ntz: Europe/Paris\nlate: 3h\nif: true\nto: https://example.com/x",
		"when: */7 1,2-4/2 29 feb sun\ntz: Australia/Lord_Howe",
		"when: 0 0 31 2 *\ntz: UTC",
		"when: */0 5-1 99999999999999999999 * *\ntz: ../UTC",
		"when: at 2031-10-01T09:00:00+02:00",
	} {
		f.Add("---\n"+fields+"\n---\nGo.", uint32(1_800_000_000))
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		s, err := Parse("s.cmk", []byte(text))
		if err != nil {
			if fault.From(err, fault.Internal).Type == fault.Internal {
				t.Fatalf("an error with no type: %v", err)
			}
			return
		}
		from := time.Unix(int64(seconds), 0)
		next := s.Next(from)
		if next.IsZero() {
			return
		}
		if !next.After(from) || !s.Latest(from, next).Equal(next) || !s.Latest(from, next.Add(-time.Second)).IsZero() {
			t.Fatalf("after %s, Next is %s and Latest is %s", from, next, s.Latest(from, next))
		}
	})
}
