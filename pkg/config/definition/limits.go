package definition

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/units"
)

// Below these, not even one command or one message would fit.
const (
	leastProcesses = 8
	leastRAM       = 32 * units.MB
	leastHistory   = 1000
)

func (d *Definition) limitFields() []field {
	limits, extend := &d.Limits, &d.Extend
	return []field{
		bound("rounds", "[40, 45]", &limits.Rounds, atLeast(0)),
		bound("cost", "[0.50, 0.75]", &limits.Cost, money.Parse),
		bound("wall", "[10m, 12m]", &limits.Wall, units.ParseDuration),
		ceiling("extend.rounds", "200", &extend.Rounds, &limits.Rounds, atLeast(0)),
		ceiling("extend.cost", "5", &extend.Cost, &limits.Cost, money.Parse),
		ceiling("extend.wall", "2h", &extend.Wall, &limits.Wall, units.ParseDuration),
		{key: "spendPerDay", example: "10", in: inSpore, set: frontmatter.One(&d.SpendPerDay, spend)},
		{key: "images", example: "[4, 10MB]", in: inBoth, set: frontmatter.Pair("a count and a size", &d.Images.Count, atLeast(0), &d.Images.Bytes, units.ParseSize)},
		{key: "processes", example: "512", in: inBoth, set: frontmatter.One(&d.Processes, atLeast(leastProcesses))},
		{key: "ram", example: "4GB", in: inBoth, set: frontmatter.One(&d.RAM, ram)},
		{key: "history", example: "256k", in: inSpore, set: frontmatter.One(&d.History, history)},
		{key: "retain", example: "10", in: inSpore, set: frontmatter.One(&d.Retain, atLeast(1))},
		{key: "conversations", example: "100", in: inSpore, set: frontmatter.One(&d.Conversations, atLeast(1))},
	}
}

// fitRAM sets the default ram to at most half of the machine's memory, because a spore's sub-agents get the same amount again.
func (d *Definition) fitRAM(memory int64) {
	d.RAM = min(DefaultRAM, max(memory/2/leastRAM, 1)*leastRAM)
	d.smallHost = d.RAM < DefaultRAM
}

func bound[T ~int | ~int64](key, example string, into *Bound[T], parse func(string) (T, error)) field {
	pair := frontmatter.Pair("soft and hard", &into.Soft, parse, &into.Hard, parse)
	return field{key: key, example: example, in: inBoth, required: inBoth, set: func(values []string) error {
		switch err := pair(values); {
		case err != nil:
			return err
		case into.Soft == 0:
			return fmt.Errorf("the soft limit, %s, must be above zero", values[0])
		case into.Hard <= into.Soft:
			return fmt.Errorf("the hard limit, %s, must be above the soft one, %s", values[1], values[0])
		}
		return nil
	}}
}

func ceiling[T ~int | ~int64](key, example string, into *T, limit *Bound[T], parse func(string) (T, error)) field {
	return field{key: key, example: example, in: inSpore, set: frontmatter.One(into, parse), check: func() error {
		if *into <= limit.Hard {
			return fmt.Errorf("it must be above the hard limit, %v; raise it or remove the line", limit.Hard)
		}
		return nil
	}}
}

func atLeast(least int) func(string) (int, error) { return between(least, math.MaxInt32) }

func between(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%.40q is not a whole number from %d to %d", text, least, most)
		}
		return n, nil
	}
}

// spend refuses zero, because some people mean "no limit" by it and others "no spending".
func spend(text string) (money.Micros, error) {
	amount, err := money.Parse(text)
	if err == nil && amount == 0 {
		err = errors.New("zero is ambiguous; remove the line to lift the limit")
	}
	return amount, err
}

func ram(text string) (int64, error) {
	size, err := units.ParseSize(text)
	if err == nil && size < leastRAM {
		err = fmt.Errorf("%s is less than %s", text, units.FormatSize(leastRAM))
	}
	return size, err
}

func history(text string) (int64, error) {
	tokens, err := units.ParseCount(text)
	if err == nil && tokens < leastHistory {
		err = fmt.Errorf("%s is fewer than %d tokens", text, leastHistory)
	}
	return tokens, err
}
