// Package cli has what spore's binaries share: how they parse arguments, print and report errors.
package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strconv"
	"syscall"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
)

// Status is an exit status as an error, for a command that has already printed its message.
type Status int

// The statuses of any binary.
const (
	Failed  Status = 1
	Refused Status = 2
)

func (s Status) Error() string { return "exit status " + strconv.Itoa(int(s)) }

type withStatus struct {
	error
	status Status
}

func (e withStatus) Unwrap() error { return e.error }

// WithStatus sets the exit status of an error. Without it, the status is Failed for an internal error, and Refused for any
// other.
func WithStatus(err error, status Status) error { return withStatus{err, status} }

// Parse starts a command. It fills grammar from args, byte for byte, and sets a umask that spore can work under. --help
// prints the help and ends the process. Bad usage is returned as a fault.Usage error.
func Parse(program, description string, grammar any, args []string, options ...kong.Option) (*kong.Context, error) {
	keepOwnersBits()
	parser, err := kong.New(grammar, append(options, kong.Name(program), kong.Description(description),
		kong.KindMapper(reflect.String, verbatim(func(text string) string { return text })),
		kong.NamedMapper("path", verbatim(kong.ExpandPath)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}))...)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		if failure, ok := errors.AsType[*kong.ParseError](err); ok && failure.Context != nil && failure.Context.Selected() != nil {
			program = failure.Context.Selected().FullPath()
		}
		return nil, fault.New(fault.Usage, "%w", err).Hint("see %s --help", program)
	}
	return parsed, nil
}

// verbatim replaces one of kong's mappers. Those go through JSON, which spoils a name that is not UTF-8.
func verbatim(convert func(string) string) kong.MapperFunc {
	return func(ctx *kong.DecodeContext, target reflect.Value) error {
		token, err := ctx.Scan.PopValue("string")
		if err == nil {
			target.SetString(convert(token.String()))
		}
		return err
	}
}

// keepOwnersBits removes the owner's bits from the umask, because spore must be able to enter and open what it makes.
func keepOwnersBits() {
	const others = 0o077
	syscall.Umask(syscall.Umask(others) & others)
}

// ReportFailure is called, if it is set, in place of printing the error's line.
var ReportFailure func(error)

// Where this package prints.
var (
	Stdout io.Writer = os.Stdout
	Stderr io.Writer = os.Stderr
)

// Exit calls Report, and exits with its status.
func Exit(program string, err error, asJSON bool) { os.Exit(Report(program, err, asJSON)) }

// Report prints an error, and returns the exit status. The error is one line on stderr and, with asJSON, also an object on
// stdout.
func Report(program string, err error, asJSON bool) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[Status](err); ok {
		return int(status)
	}
	failure := fault.From(err, fault.Internal)
	if asJSON {
		_ = JSON(map[string]any{"error": failure})
	}
	if ReportFailure != nil {
		ReportFailure(err)
	} else {
		Notef("%s: %s (%s)", program, err, failure.Type)
	}
	if chosen, ok := errors.AsType[withStatus](err); ok {
		return int(chosen.status)
	}
	if failure.Type == fault.Internal {
		return int(Failed)
	}
	return int(Refused)
}

// JSON prints a value as one line on stdout, in one write.
func JSON(value any) error {
	encoder := json.NewEncoder(Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Notef prints one line on stderr, with any control sequences removed.
func Notef(format string, args ...any) {
	fmt.Fprintln(Stderr, plain.Text(fmt.Sprintf(format, args...)))
}

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Colour reports whether file should get colour.
func Colour(file *os.File) bool {
	return IsTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
