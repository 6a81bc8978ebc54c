package units

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func table[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q gave %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range append(bad, "", " ", "-1", ".", "1e3", "NaN", "ten", "99999999999999999999999m") {
		if got, err := parse(text); err == nil {
			t.Errorf("%q gave %v; want an error", text, got)
		}
	}
}

func TestSize(t *testing.T) {
	table(t, ParseSize, map[string]int64{"0": 0, "12B": 12, "10MB": 10 << 20, "1.5 gb": 3 << 29, "4G": 4 << 30, "2KiB": 2048},
		"4", "1,5GB", "4GBs", "GB", "-4GB")
}

func TestCount(t *testing.T) {
	table(t, ParseCount, map[string]int64{"8000": 8000, "256k": 256_000, "256 K": 256_000, "1.5M": 1_500_000}, "8,000", "8.000", "8 000")
}

func TestDuration(t *testing.T) {
	table(t, ParseDuration, map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "10m": 10 * time.Minute, "10 Minutes": 10 * time.Minute,
		"1h30m": 90 * time.Minute, "1h 30m": 90 * time.Minute, "1.5h": 90 * time.Minute, "2d": 48 * time.Hour,
	}, "10", "1h30", "1:30", "m", "1,5h", "1 month", "-5m", "5m-")
}

func TestFormatReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.Int64Range(0, 4096).Draw(t, "size") << rapid.IntRange(0, 40).Draw(t, "shift")
		if got, err := ParseSize(FormatSize(size)); err != nil || got != size {
			t.Fatalf("%d came back as %d, %v", size, got, err)
		}
		duration := time.Duration(rapid.Int64Range(0, 1e8).Draw(t, "ms")) * time.Millisecond
		if got, err := ParseDuration(FormatDuration(duration)); err != nil || got != duration {
			t.Fatalf("%v came back as %v, %v", duration, got, err)
		}
	})
}
