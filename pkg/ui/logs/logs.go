// Package logs gives the servers a log/slog logger that follows LOG_FORMAT. No program that runs during a turn links it.
//
//	logs.Start("spore-api")
//	slog.Info("listening on " + address)
package logs

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/ui/cli"
)

const maxLine = 2000

func format() string { return strings.ToLower(strings.TrimSpace(os.Getenv("LOG_FORMAT"))) }

// Structured reports whether LOG_FORMAT asks for lines that a program will read. An unknown value is not an error, because
// other programs use that variable too.
func Structured() bool { return format() == "json" || format() == "logfmt" }

// New returns a logger that gives each record to out as one line, in one write.
func New(program string, out io.Writer, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	switch format() {
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)).With("program", program)
	case "logfmt":
		return slog.New(slog.NewTextHandler(out, options)).With("program", program)
	}
	return slog.New(readable{program: program, out: out, level: level})
}

// Start sends the default logger, the log package and the error that ends the program to stderr.
func Start(program string) {
	slog.SetDefault(New(program, os.Stderr, slog.LevelInfo))
	if Structured() {
		cli.ReportFailure = Error
	}
}

// Error logs a failure with its type.
func Error(err error) { slog.Error(err.Error(), "type", fault.From(err, fault.Internal).Type) }

// Infof is slog.Info with a format string.
func Infof(format string, args ...any) { slog.Info(fmt.Sprintf(format, args...)) }

// readable writes lines for a person, or for a journal that adds the time itself.
type readable struct {
	program string
	out     io.Writer
	level   slog.Level
	attrs   []slog.Attr
}

func (h readable) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }
func (h readable) WithGroup(string) slog.Handler                    { return h }

func (h readable) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

func (h readable) Handle(_ context.Context, record slog.Record) error {
	line := h.program + ": " + plain.Line(record.Message, maxLine)
	for _, attr := range slices.AppendSeq(slices.Clone(h.attrs), record.Attrs) {
		value := plain.Line(attr.Value.String(), maxLine)
		if strings.ContainsAny(value, ` "=`) {
			value = strconv.Quote(value)
		}
		line += " " + attr.Key + "=" + value
	}
	_, err := io.WriteString(h.out, line+"\n")
	return err
}
