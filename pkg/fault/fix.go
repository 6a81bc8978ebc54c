package fault

import (
	"fmt"
	"slices"
	"strings"
)

// Fix is like Hint, for a next step that contains commands. Put each command in backquotes in the format:
//
//	fault.New(fault.Paused, "all spores are paused").Fix("`spore unpause` lets them run")
//
// The backquotes are removed from the hint, and Commands returns the commands. A backquote in an argument marks nothing, so
// text that an agent wrote can never be taken for a command.
func (e *Error) Fix(format string, args ...any) *Error {
	quoted, blanked := fmt.Sprintf(format, args...), fmt.Sprintf(strings.ReplaceAll(format, "`", " "), args...)
	var parts []string
	start := 0
	for i := range len(quoted) {
		if quoted[i] != blanked[i] {
			parts, start = append(parts, quoted[start:i]), i+1
		}
	}
	fixed := e.Hint("%s", strings.Join(parts, "")+quoted[start:])
	commands := fixed.Commands()
	for i := 1; i < len(parts); i += 2 {
		commands = append(commands, parts[i])
	}
	fixed.commands = &commands
	return fixed
}

// FixOf returns e with the next step of another error.
func (e *Error) FixOf(other *Error) *Error {
	fixed := *e
	fixed.Next, fixed.commands = other.Next, other.commands
	return &fixed
}

// Commands lists, in order, the commands that Fix marked and that are still in the hint.
func (e *Error) Commands() []string {
	if e.commands == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(*e.commands), func(command string) bool { return !strings.Contains(e.Next, command) })
}
