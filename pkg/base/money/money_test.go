package money

import "testing"

func TestParse(t *testing.T) {
	for text, want := range map[string]Micros{"5": 5 * Dollar, "0.50": 500_000, ".5": 500_000, "$2": 2 * Dollar, "0.000001": 1, "1.10000000": 1_100_000} {
		got, err := Parse(text)
		if err != nil || got != want {
			t.Errorf("Parse(%q) = %d, %v; want %d", text, got, err, want)
		}
		if again, _ := Parse(got.String()); again != want {
			t.Errorf("%s reads back as %d", got, again)
		}
	}
	for _, text := range []string{"", ".", "-1", "1,50", "1e3", "1.2.3", "0.0000001", "9999999999"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %d, want an error", text, got)
		}
	}
}
