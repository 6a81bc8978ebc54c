package short

import (
	"testing"
	"time"
)

func TestShortForms(t *testing.T) {
	for _, pair := range [][2]string{
		{Duration(-time.Second), "0ms"}, {Duration(4290 * time.Millisecond), "4.2s"}, {Duration(time.Minute - 1), "59s"},
		{Duration(190 * time.Second), "3m10s"}, {Duration(time.Hour + time.Second), "1h"}, {Duration(50 * time.Hour), "2d2h"},
		{Money(0), "$0.00"}, {Money(3), "$0.000003"}, {Money(12_351), "$0.0124"}, {Money(999_999), "$1.00"}, {Money(12_345_678), "$12.35"},
		{Count(999), "999"}, {Count(256_000), "256k"}, {Count(999_999), "999.9k"}, {Count(4_150_000), "4.1M"},
		{Ago(time.Now().Add(-90 * time.Minute)), "1h ago"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
}
