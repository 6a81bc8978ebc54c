package acp

import (
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/acp/editor"
)

// Options are spore-acp's flags, each with its environment variable. The tags are kong's.
type Options struct {
	Spore       string `env:"SPORE_NAME" placeholder:"NAME" help:"Use this spore for every session. By default each session is a new conversation of the project's spore."`
	Sporangium  string `env:"SPORE_SPORANGIUM" placeholder:"NAME" help:"What a project's first spore is made from. The default is code."`
	Model       string `env:"SPORE_MODEL" placeholder:"PROVIDER/ID" help:"The model that new sessions start on."`
	Effort      string `env:"SPORE_EFFORT" placeholder:"LEVEL" help:"How hard the model reasons, from none to max."`
	Temperature string `env:"SPORE_TEMPERATURE" placeholder:"N" help:"The model's sampling temperature, from 0 to 2."`
	Agent       string `env:"SPORE_AGENT,SPENS_AGENT" placeholder:"NAME" help:"A third-party agent, such as codex; see spore agent ls."`
	Env         string `env:"SPORE_ENV,SPENS_ENV" placeholder:"NAME" help:"A toolchain, such as node-22."`
	Config      string `env:"SPORE_CONFIG,SPENS_CONFIG" placeholder:"FILE" help:"A spore.cmk or a .spens.config.json for sessions, in place of the project's."`
	Mode        string `env:"SPORE_MODE,SPENS_MODE" default:"write" help:"The mode that new sessions start in: read-only, ask or write."`
	Changes     string `env:"SPORE_CHANGES,SPENS_CHANGES" placeholder:"CHOICE" help:"What becomes of a turn's edits: accept, reject or ask."`
	History     string `env:"SPORE_HISTORY" placeholder:"TOKENS" help:"How much of the conversation the model sees before it is summarised."`

	ToolResultMax      int  `env:"SPORE_TOOL_RESULT_MAX,SPENS_TOOL_RESULT_MAX" default:"2000" help:"How many characters of a tool's result the editor gets."`
	EmitSummary        bool `env:"SPORE_EMIT_SUMMARY,SPENS_EMIT_SUMMARY" default:"true" negatable:"" help:"End a turn with the files that it changed."`
	IncludeAgentOutput bool `env:"SPORE_INCLUDE_AGENT_OUTPUT,SPENS_INCLUDE_AGENT_OUTPUT" help:"Show each event of a turn as a thought."`
	Resume             bool `env:"SPORE_RESUME,SPENS_RESUME" default:"true" negatable:"" help:"Let the editor list, load and resume sessions."`
	CancelOnExit       bool `env:"SPORE_CANCEL_ON_EXIT,SPENS_CANCEL_ON_EXIT" default:"true" negatable:"" help:"Stop running turns when the editor disconnects."`
	Debug              bool `env:"SPORE_DEBUG,SPENS_DEBUG" help:"Log each request and event on stderr."`
}

// resolve turns the flags into a session's settings. It runs for each session and each prompt, so that a mistake is shown in
// the editor, and can be fixed without a restart.
func (o Options) resolve() (editor.SessionOptions, error) {
	resolved := editor.SessionOptions{Spore: o.Spore, Sporangium: o.Sporangium, Model: o.Model, Mode: modeOf(o.Mode), Fields: map[string]string{}}
	setFields(resolved.Fields, map[string]string{"changes": o.Changes, "history": o.History, "agent": o.Agent, "environment": o.Env})
	setFields(resolved.Fields, map[string]string{"effort": o.Effort, "temperature": o.Temperature})
	if o.Config != "" {
		path := o.Config
		if last := len(path) - 1; last > 0 && path[0] == path[last] && strings.ContainsAny(path[:1], `"'`) {
			path = path[1:last] // some editors pass the quotes on
		}
		path, err := filepath.Abs(path)
		if err == nil {
			_, err = textfile.Read(path, frontmatter.MaxSize)
		}
		if err != nil {
			return resolved, err
		}
		if isSpensConfig(path) {
			resolved.Fields["spens"] = path
		} else {
			resolved.Config = path
		}
	}
	if o.Spore != "" && (o.Model != "" || o.Sporangium != "" || o.Config != "" || len(resolved.Fields) > 0) {
		return resolved, fault.New(fault.Usage, "--spore takes %s as it is defined", o.Spore).Hint("leave out the other settings, and use spore edit")
	}
	return resolved, spore.CheckMode(resolved.Mode)
}

// open resolves the flags and reads the machine's configuration. Like resolve, it does so again each time.
func (o Options) open() (*spore.Host, editor.SessionOptions, error) {
	resolved, err := o.resolve()
	if err != nil {
		return nil, resolved, err
	}
	host, err := spore.Open()
	return host, resolved, err
}
