// Package short writes amounts as a person would: 4.2s, 12.3k, $0.0124, 2 rounds.
package short

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/spore/spore/pkg/base/money"
)

const day = 24 * time.Hour

// Duration is short and never rounded up: 340ms, 4.2s, 3m10s, 2h5m, 12d.
func Duration(d time.Duration) string {
	pair := func(large time.Duration, largeName string, small time.Duration, smallName string) string {
		if d%large < small {
			return fmt.Sprintf("%d%s", d/large, largeName)
		}
		return fmt.Sprintf("%d%s%d%s", d/large, largeName, d%large/small, smallName)
	}
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(d, 0)/time.Millisecond)
	case d < 10*time.Second:
		return d.Truncate(100 * time.Millisecond).String()
	case d < time.Minute:
		return d.Truncate(time.Second).String()
	case d < time.Hour:
		return pair(time.Minute, "m", time.Second, "s")
	case d < day:
		return pair(time.Hour, "h", time.Minute, "m")
	default:
		return pair(day, "d", time.Hour, "h")
	}
}

// Ago is how long ago something was, in one unit: just now, 5m ago, 3d ago.
func Ago(then time.Time) string {
	since := time.Since(then)
	for _, unit := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
		if since >= unit {
			return Duration(since.Truncate(unit)) + " ago"
		}
	}
	return "just now"
}

// Money is in cents from a dollar up, and to four decimals below. Nothing spent is ever shown as zero.
func Money(amount money.Micros) string {
	step := money.Dollar / 10_000
	if amount >= money.Dollar {
		step = money.Dollar / 100
	} else if amount < step {
		step = 1
	}
	return ((amount + step/2) / step * step).String()
}

// Dollars is Money for the amounts that events carry.
func Dollars(usd float64) string { return Money(money.Micros(math.Round(usd * float64(money.Dollar)))) }

// Count is short and never rounded up: 950, 12.3k, 4.1M.
func Count(n int64) string {
	scaled := func(unit int64, name string) string {
		return strings.TrimSuffix(fmt.Sprintf("%d.%d", n/unit, n%unit*10/unit), ".0") + name
	}
	switch {
	case n >= 1e6:
		return scaled(1e6, "M")
	case n >= 1e3:
		return scaled(1e3, "k")
	default:
		return strconv.FormatInt(n, 10)
	}
}

// Plural is "1 round" or "2 rounds".
func Plural[N ~int | ~int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Bytes is a size to about three digits.
func Bytes(size int64) string { return humanize.IBytes(uint64(max(size, 0))) }
