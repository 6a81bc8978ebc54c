package toolspec

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
)

// The bounds of a command's timeout.
const (
	DefaultTimeout = 30 * time.Second
	MaxTimeout     = time.Hour
)

// The units of a read.
const (
	Lines = "lines"
	Bytes = "bytes"
)

const maxPath = 4096

// Args holds the arguments of any tool, with defaults filled in.
type Args struct {
	Tool string

	Path, Unit, Encoding string
	Offset, Length       int64
	Numbered             bool

	Content, Old, New string

	Command, In, Out, Err string
	Timeout               time.Duration

	Question, Because string
}

// Writes reports whether the call may change files: an exec does when it names out or err.
func (a *Args) Writes() bool { return Writes(a.Tool) || a.Out != "" || a.Err != "" }

// Parse reads a call's arguments. It takes null or "" for an absent option and a quoted number or
// boolean, as small models write them. An unknown argument is refused: to ignore "append" would lose data.
func Parse(call message.Call) (*Args, error) {
	args := &Args{Tool: call.Name}
	_, parameters := define(call.Name, args)
	if parameters == nil {
		return nil, fault.New(fault.Usage, "there is no tool named %.60q", call.Name).Hint("%s", suggest.Hint(call.Name, Names))
	}
	var given map[string]json.RawMessage
	if strings.TrimSpace(call.Args) != "" && json.Unmarshal([]byte(call.Args), &given) != nil {
		return nil, fault.New(fault.Usage, "the arguments of %s are not a valid JSON object", call.Name).Hint("it takes %s", listed(parameters))
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(parameters, func(p parameter) bool { return p.name == key }) {
			return nil, fault.New(fault.Usage, "%s has no argument %.60q", call.Name, key).Hint("it takes %s", listed(parameters))
		}
	}
	for _, p := range parameters {
		raw := given[p.name]
		absent := raw == nil || string(raw) == "null" || string(raw) == `""` && p.need != present
		switch {
		case absent && p.name == "old":
			return nil, fault.New(fault.Usage, `edit needs "old", the text that is now in the file, and it cannot be empty`).
				Hint("to replace a whole file or make a new one, call write")
		case absent && p.need != optional:
			return nil, fault.New(fault.Usage, "%s needs %q", call.Name, p.name)
		case !absent && !p.set(raw):
			return nil, fault.New(fault.Usage, "%q must be of type %s, not %.60s", p.name, p.kind(), raw)
		}
	}
	if err := args.settle(); err != nil {
		return nil, err
	}
	return args, nil
}

func listed(parameters []parameter) string {
	names := make([]string, len(parameters))
	for i, p := range parameters {
		names[i] = p.name
	}
	return strings.Join(names, ", ")
}

func (p parameter) set(raw json.RawMessage) bool {
	if target, ok := p.target.(*string); ok {
		return json.Unmarshal(raw, target) == nil
	}
	const largest = 1 << 53
	text := strings.Trim(string(raw), `"`)
	number, err := strconv.ParseFloat(text, 64)
	switch target := p.target.(type) {
	case *bool:
		*target, err = strconv.ParseBool(text)
	case *int64:
		*target = int64(max(-largest, min(number, largest)))
		return err == nil && number == math.Trunc(number)
	case *time.Duration:
		if err != nil || math.IsNaN(number) {
			*target, err = units.ParseDuration(text)
		} else {
			*target = time.Duration(max(-1, min(number, 2*MaxTimeout.Seconds())) * float64(time.Second))
		}
	}
	return err == nil
}

func (a *Args) settle() error {
	for _, path := range []string{a.Path, a.In, a.Out, a.Err} {
		if len(path) >= maxPath || strings.Contains(path, "\x00") {
			return fault.New(fault.Usage, "%.60q is not a path", path).Hint("name a file")
		}
	}
	switch strings.ToLower(a.Unit) {
	case "", "line", Lines:
		a.Unit = Lines
	case "byte", Bytes:
		a.Unit = Bytes
	default:
		return fault.New(fault.Usage, "unit is lines or bytes, not %.60q", a.Unit)
	}
	switch {
	case a.Offset < 0 || a.Length < 0:
		return fault.New(fault.Usage, "offset and length cannot be negative").Hint("tail shows the end of a file")
	case a.Timeout < 0 || a.Timeout > MaxTimeout:
		return fault.New(fault.Usage, "the command was not run: timeout is in seconds, %.0f at most", MaxTimeout.Seconds()).
			Hint("call %s again with a smaller one, or none", a.Tool)
	case strings.Contains(a.Command, "\x00"):
		return fault.New(fault.Usage, "a command cannot hold a NUL byte").Hint(`printf '\0' writes one`)
	case a.Tool == Ask && strings.TrimSpace(a.Question) == "":
		return fault.New(fault.Usage, `ask needs "question"`)
	case a.Timeout == 0:
		a.Timeout = DefaultTimeout
	}
	return nil
}
