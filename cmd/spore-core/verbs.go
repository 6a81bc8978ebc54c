package main

import (
	"cmp"
	"slices"

	"github.com/alecthomas/kong"
)

// group is a heading of the help, in order.
type group int

const (
	talking group = iota
	managing
	reading
	machine
	hidden
)

// String returns the heading. Hidden commands go under the last one, because kong would print an empty heading for them.
func (g group) String() string {
	return [...]string{"Talk to a spore:", "Make and change spores:", "Read the record:", "This machine:"}[min(g, machine)]
}

// verb is a command of spore. Each is registered by the file that holds its kong struct.
type verb struct {
	name    string
	group   group
	help    string
	command any
}

var verbs []verb

func register(name string, under group, help string, command any) {
	verbs = append(verbs, verb{name, under, help, command})
}

func grammar(chosen []verb) (options []kong.Option) {
	byGroup := func(a, b verb) int { return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.name, b.name)) }
	for _, v := range slices.SortedFunc(slices.Values(chosen), byGroup) {
		tags := []string{`cmd:""`}
		if v.group == hidden {
			tags = append(tags, `hidden:""`)
		}
		options = append(options, kong.DynamicCommand(v.name, v.help, v.group.String(), v.command, tags...))
	}
	return options
}
