package main

import (
	"slices"
	"strings"
	"unicode"
)

// textMark is a prefix that hides an argument from the flag parser. No real argument can contain it.
const textMark = "\x00"

// markDashedText lets a message begin with a dash, as a list, a diff or a negative number does. An argument counts as a flag
// only if a letter follows its dashes.
func markDashedText(args []string) []string {
	if args[0] != "send" && args[0] != "run" {
		return args
	}
	marked := slices.Clone(args)
	for i, arg := range args {
		name := strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "-")
		if name != arg && name != "" && strings.IndexFunc(name, unicode.IsLetter) != 0 {
			marked[i] = textMark + arg
		}
	}
	return marked
}

func unmark(words []string) error {
	for i := range words {
		words[i] = strings.TrimPrefix(words[i], textMark)
	}
	return nil
}

func (c *sendCmd) AfterApply() error {
	if c.RequestID != nil {
		*c.RequestID = strings.TrimPrefix(*c.RequestID, textMark)
	}
	return unmark(c.Message)
}

func (c *runCmd) AfterApply() error { return unmark(c.Prompt) }
