// Package units reads and writes sizes, durations and counts as people type them.
package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Sizes count in powers of 1024.
const (
	KB int64 = 1 << (10 * (iota + 1))
	MB
	GB
	TB
)

// ParseSize reads 512KB, 1.5 GB, 4G or 10MiB. Only zero may go without a unit.
func ParseSize(text string) (int64, error) {
	number, unit := split(text)
	var scale int64
	switch unit {
	case "b":
		scale = 1
	case "k", "kb", "kib":
		scale = KB
	case "m", "mb", "mib":
		scale = MB
	case "g", "gb", "gib":
		scale = GB
	case "t", "tb", "tib":
		scale = TB
	}
	if size, ok := scaled(number, scale); ok {
		return size, nil
	}
	return 0, fmt.Errorf("%q is not a size, such as 500KB, 10MB or 4GB", text)
}

// ParseCount reads a whole number, with k for thousands or M for millions: 8000, 256k, 1.5M.
func ParseCount(text string) (int64, error) {
	number, unit := split(text)
	var scale int64
	switch {
	case unit == "" && !strings.Contains(number, "."):
		scale = 1
	case unit == "k":
		scale = 1_000
	case unit == "m":
		scale = 1_000_000
	}
	if count, ok := scaled(number, scale); ok {
		return count, nil
	}
	return 0, fmt.Errorf("%q is not a count, such as 8000 or 256k", text)
}

// ParseDuration reads 45s, 10m, 1.5h, 1h30m, 2d or "10 minutes". It is never negative.
func ParseDuration(text string) (time.Duration, error) {
	var total int64
	for rest := strings.TrimSpace(text); ; {
		number, tail := split(rest)
		end := strings.IndexAny(tail, "0123456789")
		if end < 0 {
			end = len(tail)
		}
		part, ok := scaled(number, int64(timeUnit(strings.TrimSpace(tail[:end]))))
		if total += part; !ok || total > largest {
			return 0, fmt.Errorf("%q is not a duration, such as 30s, 10m or 2h", text)
		}
		if rest = tail[end:]; rest == "" {
			return time.Duration(total), nil
		}
	}
}

func timeUnit(unit string) time.Duration {
	switch unit {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	}
	return 0
}

// FormatSize is exact, in the largest unit that divides the size.
func FormatSize(size int64) string {
	unit := 0
	for ; unit < 4 && size != 0 && size%KB == 0; unit++ {
		size /= KB
	}
	return strconv.FormatInt(size, 10) + [...]string{"B", "KB", "MB", "GB", "TB"}[unit]
}

// FormatDuration leaves out the parts that are zero: 10m, not 10m0s.
func FormatDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// largest leaves room to add two values, or a duration to the clock, without overflow.
const largest = 1 << 61

func split(text string) (number, unit string) {
	text = strings.TrimSpace(text)
	unit = strings.TrimLeft(text, "0123456789.")
	return text[:len(text)-len(unit)], strings.ToLower(strings.TrimSpace(unit))
}

// scaled multiplies a number by its unit. A scale of zero means an unknown unit, which is valid only for the number zero.
func scaled(number string, scale int64) (int64, bool) {
	value, err := strconv.ParseFloat(number, 64)
	product := math.Round(value * float64(scale))
	return int64(product), err == nil && product <= largest && (scale != 0 || number == "0")
}
