package toolspec

import (
	"cmp"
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
	DefaultTimeout = 3 * time.Minute
	MaxTimeout     = time.Hour
)

// The units of a read.
const (
	Lines = "lines"
	Bytes = "bytes"
)

const (
	maxPath  = 4096
	maxEdits = 100
)

// Args holds the arguments of any tool, with defaults filled in.
type Args struct {
	Tool string

	Path, Unit, Encoding string
	Offset, Length       int64
	Numbered             bool

	Content string
	// Edits are the replacements of an edit, in order.
	Edits []Replacement
	// Old and New are the two sides of all the Edits, for a display that shows one difference.
	Old, New string

	Command, In, Out, Err string
	Timeout               time.Duration

	Question, Because string
}

// Replacement is one change that an edit makes.
type Replacement struct {
	Old, New string
	// All asks for every occurrence of Old. Otherwise there must be exactly one.
	All bool
}

// Writes reports whether the call may change files. That includes an exec that names out or err.
func (a *Args) Writes() bool { return Writes(a.Tool) || a.Out != "" || a.Err != "" }

// Parse reads a call's arguments. It accepts what small models write: null or "" for an absent option, and a number, boolean or
// list in quotes. It refuses an unknown argument, since ignoring one such as "append" would lose data.
func Parse(call message.Call) (*Args, error) {
	args := &Args{Tool: call.Name}
	_, parameters := define(call.Name, args)
	if parameters == nil {
		return nil, fault.New(fault.Usage, "there is no tool named %.60q", call.Name).Hint("%s", suggest.Hint(call.Name, Names))
	}
	given, err := members(call.Name, call.Args, parameters)
	if err != nil {
		return nil, err
	}
	if call.Name == Edit {
		err = args.parseEdit(given, parameters[0])
	} else {
		err = assign(call.Name, given, parameters)
	}
	if err = cmp.Or(err, args.settle()); err != nil {
		return nil, err
	}
	return args, nil
}

// members splits a JSON object, all of whose keys must be parameters.
func members(owner, object string, parameters []parameter) (given map[string]json.RawMessage, _ error) {
	if strings.TrimSpace(object) != "" && json.Unmarshal([]byte(object), &given) != nil {
		return nil, fault.New(fault.Usage, "the arguments of %s are not a valid JSON object", owner).Hint("it takes %s", listed(parameters))
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(parameters, func(p parameter) bool { return p.name == key }) {
			return nil, fault.New(fault.Usage, "%s has no argument %.60q", owner, key).Hint("it takes %s", listed(parameters))
		}
	}
	return given, nil
}

func blank(raw json.RawMessage) bool {
	return raw == nil || string(raw) == "null" || string(raw) == `""`
}

func assign(owner string, given map[string]json.RawMessage, parameters []parameter) error {
	for _, p := range parameters {
		raw := given[p.name]
		absent := blank(raw) && (p.need != present || string(raw) != `""`)
		switch {
		case absent && p.name == "old":
			return fault.New(fault.Usage, `%s needs "old", the text that is now in the file, and it cannot be empty`, owner).
				Hint("to replace a whole file or make a new one, call write")
		case absent && p.need != optional:
			return fault.New(fault.Usage, "%s needs %q", owner, p.name)
		case !absent && !p.set(raw):
			return fault.New(fault.Usage, "%q must be of type %s, not %.60s", p.name, p.kind(), raw)
		}
	}
	return nil
}

// parseEdit takes the call's own old and new first, and then its edits. Either may be left out.
func (a *Args) parseEdit(given map[string]json.RawMessage, path parameter) error {
	var list []json.RawMessage
	if err := assign(Edit, given, []parameter{path, {name: "edits", target: &list}}); err != nil {
		return err
	}
	if len(list) > maxEdits {
		return fault.New(fault.Usage, "edit takes %d edits at most", maxEdits).Hint("make several calls")
	}
	add := func(owner string, given map[string]json.RawMessage) error {
		a.Edits = append(a.Edits, Replacement{})
		return assign(owner, given, a.Edits[len(a.Edits)-1].parameters())
	}
	if len(list) == 0 || !blank(given["old"]) || !blank(given["new"]) {
		if err := add(Edit, given); err != nil {
			return err
		}
	} else if all, _ := strconv.ParseBool(strings.Trim(string(given["all"]), `"`)); all {
		return fault.New(fault.Usage, `"all" goes with one old and new`).Hint("put it in each of the edits that needs it")
	}
	for i, item := range list {
		owner := "item " + strconv.Itoa(i+1) + " of edits"
		given, err := members(owner, string(item), new(Replacement).parameters())
		if err = cmp.Or(err, add(owner, given)); err != nil {
			return err
		}
	}
	var olds, news []string
	for _, edit := range a.Edits {
		olds, news = append(olds, edit.Old), append(news, edit.New)
	}
	a.Old, a.New = strings.Join(olds, "\n…\n"), strings.Join(news, "\n…\n")
	return nil
}

func listed(parameters []parameter) string {
	names := make([]string, len(parameters))
	for i, p := range parameters {
		names[i] = p.name
	}
	return strings.Join(names, ", ")
}

func (p parameter) set(raw json.RawMessage) bool {
	switch target := p.target.(type) {
	case *string:
		return json.Unmarshal(raw, target) == nil
	case *[]json.RawMessage:
		var quoted string
		if json.Unmarshal(raw, &quoted) == nil {
			raw = []byte(quoted)
		}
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
