// Package toolspec is what models are told about the tools, and the one reader of their arguments.
//
// The runner describes a call with it and the agent runs the call with it, so the two cannot disagree.
package toolspec

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/chat"
)

// The tools.
const (
	Read   = "read"
	Write  = "write"
	Edit   = "edit"
	Exec   = "exec"
	WsExec = "wsexec"
	Ask    = "ask"
	Quiet  = "quiet"
)

// Names lists the tools in the order that a model sees them.
var Names = []string{Read, Write, Edit, Exec, WsExec, Ask, Quiet}

// Writes reports whether a tool exists to change files. See Args.Writes for a particular call.
func Writes(name string) bool { return name == Write || name == Edit || name == WsExec }

type need int

const (
	optional need = iota
	present       // may be empty
	nonEmpty
)

type parameter struct {
	name   string
	target any // a field of Args
	need   need
	about  string
}

// define gives a tool's description, and its parameters bound to the fields of a.
func define(name string, a *Args) (string, []parameter) {
	path := parameter{"path", &a.Path, nonEmpty, ""}
	shell := []parameter{
		{"command", &a.Command, nonEmpty, ""},
		{"in", &a.In, optional, "file for stdin"},
		{"out", &a.Out, optional, "file to save stdout in"},
		{"err", &a.Err, optional, "file to save stderr in"},
		{"timeout", &a.Timeout, optional, "seconds; default 30, max 3600"},
	}
	switch name {
	case Read:
		return "Read a text file, image or PDF, or list a directory.", []parameter{
			path,
			{"offset", &a.Offset, optional, "first line (from 1) or byte (from 0)"},
			{"length", &a.Length, optional, "how many; omit to read all"},
			{"unit", &a.Unit, optional, "lines (default) or bytes"},
			{"encoding", &a.Encoding, optional, "default utf-8"},
			{"numbered", &a.Numbered, optional, "number the lines"},
		}
	case Write:
		return "Create or replace a file. Makes missing directories.", []parameter{path, {"content", &a.Content, present, ""}}
	case Edit:
		return "Replace text in a file.", []parameter{
			path,
			{"old", &a.Old, nonEmpty, "the exact text to remove; it must occur once"},
			{"new", &a.New, present, ""},
		}
	case Exec:
		return "Run a read-only bash command: it can write only in /tmp. Several run at once. Long output is saved to a file.", shell
	case WsExec:
		return "Run a bash command that may change files. Long output is saved to a file.", shell
	case Ask:
		return "Ask the user a question. Ends your turn.", []parameter{{"question", &a.Question, nonEmpty, ""}}
	case Quiet:
		return "End your turn with no message, when nothing needs saying.", []parameter{{"because", &a.Because, nonEmpty, "for the record"}}
	}
	return "", nil
}

// Specs describes the named tools. Their order is fixed, so that a provider's cache survives a reordered list.
func Specs(names []string) []chat.Tool {
	var tools []chat.Tool
	for _, name := range Names {
		if slices.Contains(names, name) {
			description, parameters := define(name, &Args{})
			tools = append(tools, chat.Tool{Name: name, Description: description, Schema: schema(parameters)})
		}
	}
	return tools
}

func schema(parameters []parameter) string {
	var properties, required []string
	for _, p := range parameters {
		property := `"` + p.name + `":{"type":"` + p.kind() + `"`
		if p.about != "" {
			property += `,"description":` + strconv.Quote(p.about)
		}
		properties = append(properties, property+"}")
		if p.need != optional {
			required = append(required, `"`+p.name+`"`)
		}
	}
	return `{"type":"object","properties":{` + strings.Join(properties, ",") + `},"required":[` + strings.Join(required, ",") + `]}`
}

func (p parameter) kind() string {
	switch p.target.(type) {
	case *string:
		return "string"
	case *bool:
		return "boolean"
	case *int64:
		return "integer"
	}
	return "number"
}
