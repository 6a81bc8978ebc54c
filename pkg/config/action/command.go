package action

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp/syntax"
	"slices"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/proposal"
)

// maxLine is short enough for a whole command to fit in one message of any chat service.
const maxLine = 1500

// Command is an action with its arguments filled in.
type Command struct {
	Argv []string
	// Line is the command as a person is shown it.
	Line string
	// Digest changes with the declaration, the arguments, and the files of Programs.
	Digest string
	// Programs are the files that the command is known to run: the program, and any script that it passes to an interpreter.
	Programs []string
}

// Command checks the values and looks at the program.
func (a *Action) Command(values map[string]string) (c Command, err error) {
	if c.Argv, err = a.Fill(values); err != nil {
		return c, err
	}
	if c.Line = proposal.Quote(c.Argv...); a.Dir != "/" {
		c.Line = "cd " + proposal.Quote(a.Dir) + " && " + c.Line
	}
	if len(c.Line) > maxLine {
		return c, fault.New(fault.TooLarge, "the command is past the limit of %d bytes, since a person has to read it", maxLine)
	}
	c.Programs = append([]string{c.Argv[0]}, a.scripts(c.Argv)...)
	parts := []any{c.Argv, a.Run, a.Arguments, a.Dir, a.Env, a.Wall, a.Expires}
	for _, path := range c.Programs {
		info, err := os.Stat(path)
		if err != nil {
			return c, fault.New(fault.BadConfig, "the action %s cannot run: %w", a.Name, err).Hint("its owner has to fix the action's file")
		}
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			parts = append(parts, stat.Size, stat.Ctim.Nano()) // ctime, because a writer can set any other time back
		}
	}
	text, err := json.Marshal(parts)
	c.Digest = fmt.Sprintf("%x", sha256.Sum256(text))
	return c, err
}

func isInterpreter(word string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "zsh", "fish", "python", "perl", "ruby", "node", "php"},
		strings.TrimRight(filepath.Base(word), "0123456789."))
}

// operands returns the positions of the words that an interpreter may take as its script or code. That is the first word after
// the interpreter that is not an option. If that word may be an option's value, as in bash -o pipefail, the next such word
// counts too.
func operands(words []string) (places []int) {
	isOption := func(word string) bool { return strings.HasPrefix(word, "-") }
	mayTakeValue := func(word string) bool { return isOption(word) && strings.ContainsAny(word[len(word)-1:], "oOWXIrd") }
	for i, word := range words {
		for at := i + 1; isInterpreter(word) && at < len(words); at++ {
			if isOption(words[at]) {
				continue
			}
			if places = append(places, at); !mayTakeValue(words[at-1]) {
				break
			}
		}
	}
	return places
}

// scripts lists the interpreters' scripts, and every other word that is the path of an executable file, as after sudo or
// timeout.
func (a *Action) scripts(argv []string) (paths []string) {
	interpreted := operands(argv)
	for i := 1; i < len(argv); i++ {
		path := argv[i]
		if !filepath.IsAbs(path) {
			path = filepath.Join(a.Dir, path)
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && (slices.Contains(interpreted, i) || info.Mode()&0o111 != 0) {
			paths = append(paths, path)
		}
	}
	return paths
}

// textAsCode returns the name of an argument that could contain code, if a well-known program would pass it to a shell or an
// interpreter.
func (a *Action) textAsCode() string {
	var code []string
	for _, at := range operands(a.Run) {
		code = append(code, a.Run[at])
	}
	for i, word := range a.Run {
		switch rest := a.Run[i+1:]; filepath.Base(word) {
		case "ssh":
			code = append(code, rest...)
		case "su", "runuser", "sg", "flock":
			if at := slices.IndexFunc(rest, func(next string) bool { return next == "-c" || next == "-lc" || next == "--command" }); at >= 0 {
				code = append(code, rest[at+1:min(at+2, len(rest))]...)
			}
		}
	}
	for _, argument := range a.Arguments {
		if argument.canHoldCode() && strings.Contains(strings.Join(code, " "), "{"+argument.Name+"}") {
			return argument.Name
		}
	}
	return ""
}

// canHoldCode reports whether a value can have a character that starts another command, or that ends a quotation.
func (a Argument) canHoldCode() bool {
	pattern, err := syntax.Parse(a.Matches, syntax.Perl)
	return a.Text > 0 || err == nil && canMatchAny(pattern, ";&|$`<>()'\"\\")
}

func canMatchAny(pattern *syntax.Regexp, characters string) bool {
	found := pattern.Op == syntax.OpAnyChar || pattern.Op == syntax.OpAnyCharNotNL
	if pattern.Op == syntax.OpCharClass { // a literal is the owner's own choice
		for bounds := range slices.Chunk(pattern.Rune, 2) {
			found = found || strings.ContainsFunc(characters, func(r rune) bool { return r >= bounds[0] && r <= bounds[1] })
		}
	}
	return found || slices.ContainsFunc(pattern.Sub, func(part *syntax.Regexp) bool { return canMatchAny(part, characters) })
}
