package inspection

import "context"

// Command is one of the commands of a shell's line.
type Command struct {
	// Text is the command's words as they were written, with one space between them.
	Text string
	// Rule is what "always" would allow: Text, or its first words and then event.AnyArguments.
	Rule string
}

// SplitLine is a method of ParseJob. It gives no commands for a line whose text does not show all that it would do.
var SplitLine = Method[string, []Command]{"parse.shell", "reading the command", parseTime}

// Commands splits a shell line into its commands, in a helper process.
func Commands(ctx context.Context, line string) ([]Command, error) {
	return SplitLine.Call(ctx, parsers(), line)
}
