// Package money counts in whole micro-dollars, so that sums are exact.
package money

import (
	"fmt"
	"strconv"
	"strings"
)

// Micros is an amount in millionths of a US dollar.
type Micros int64

// Dollar is one US dollar.
const Dollar Micros = 1_000_000

// Parse reads dollars as people write them: 5, 0.50, .5 or $2.
func Parse(text string) (Micros, error) {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "$"), ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return 0, fmt.Errorf("%q is not an amount in dollars, such as 5 or 0.50", text)
	}
	fraction = strings.TrimRight(fraction, "0")
	if len(fraction) > 6 || len(whole) > 9 {
		return 0, fmt.Errorf("%q is out of range: amounts have at most 9 digits and 6 decimals", text)
	}
	micros, err := strconv.ParseInt(whole+fraction+strings.Repeat("0", 6-len(fraction)), 10, 64)
	return Micros(micros), err
}

// USD is the amount in dollars, for display and JSON only.
func (m Micros) USD() float64 { return float64(m) / float64(Dollar) }

// Decimal is the exact amount with at least two decimals, in the form that Parse reads.
func (m Micros) Decimal() string {
	if m < 0 {
		return "-" + (-m).Decimal()
	}
	fraction := fmt.Sprintf("%06d", m%Dollar)
	return fmt.Sprintf("%d.%s%s", m/Dollar, fraction[:2], strings.TrimRight(fraction[2:], "0"))
}

func (m Micros) String() string { return "$" + m.Decimal() }
