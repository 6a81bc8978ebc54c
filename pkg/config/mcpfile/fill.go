package mcpfile

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/mcpspec"
)

// reference matches ${NAME}, whose default may hold one more, and opencode's {env:NAME}.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:[^{}]|\{[^{}]*\})*\}|\{env:\w+\}`)
})

// Filled is a server that is ready to use.
type Filled struct {
	mcpspec.Server
	Client Client
	// Variables names the user's variables whose values were filled in.
	Variables []string
}

type filler struct {
	Written
	settings *config.Config
	project  string
	taken    []string
	err      error
}

// Fill puts in the user's variables, and the paths that editors define. Commands start in project.
func (w Written) Fill(settings *config.Config, project string) (Filled, error) {
	if w.Wrong != nil {
		return Filled{}, w.Wrong
	}
	f := &filler{Written: w, settings: settings, project: project}
	filled := Filled{Server: w.Map(f.fill), Client: w.Client}
	filled.Client.ID, filled.Client.Secret = f.fill(w.Client.ID), f.fill(w.Client.Secret)
	if w.EnvFile != "" {
		variables, err := f.readEnvFile()
		if err != nil {
			return Filled{}, err
		}
		maps.Copy(variables, filled.Env)
		filled.Env = variables
	}
	slices.Sort(f.taken)
	filled.Variables = slices.Compact(f.taken)
	return filled, cmp.Or(f.err, mcpspec.Check([]mcpspec.Server{filled.Server}))
}

func (f *filler) fill(text string) string {
	return reference().ReplaceAllStringFunc(text, func(written string) string {
		name, fallback, optional := strings.Cut(written[strings.IndexByte(written, '{')+1:len(written)-1], ":-")
		name = strings.TrimSpace(name)
		if path, known := f.path(name); known {
			return path
		}
		if id, isInput := strings.CutPrefix(name, "input:"); isInput {
			name, fallback, optional = strings.ToUpper(strings.NewReplacer("-", "_", ".", "_", " ", "_").Replace(id)), f.Inputs[id], f.Inputs[id] != ""
			if strings.Contains(fallback, "input:") { // it could refer to itself
				optional = false
			}
		}
		if name = strings.TrimPrefix(name, "env:"); !textfile.IsVariable(name) {
			f.err = fault.New(fault.BadConfig, "%s: the MCP server %s has %.80q, which spore cannot fill in", f.File, f.Name, "${"+name+"}").
				Hint("write ${NAME} or ${NAME:-default}")
			return ""
		}
		value := f.settings.Env(name)
		switch {
		case value != "":
			f.taken = append(f.taken, name)
		case optional:
			return f.fill(fallback)
		default:
			f.err = fault.New(fault.MissingKey, "the MCP server %s needs %.80s, which is not set", f.Name, name).Hint("add it to %s", f.settings.EnvironmentPath())
		}
		return value
	})
}

func (f *filler) path(name string) (path string, known bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot", "cwd", "CLAUDE_PROJECT_DIR":
		return f.project, true
	case "workspaceFolderBasename":
		return filepath.Base(f.project), true
	case "userHome":
		home, err := os.UserHomeDir()
		return home, err == nil
	case "pathSeparator", "/":
		return "/", true
	}
	return "", false
}

// readEnvFile follows no link out of the project. A project's settings cannot name a file outside the project.
func (f *filler) readEnvFile() (map[string]string, error) {
	path := f.fill(f.EnvFile)
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.project, path)
	}
	var text []byte
	within, err := filepath.Rel(f.project, path)
	switch {
	case err == nil && filepath.IsLocal(within):
		text, err = textfile.ReadIn(f.project, within, config.MaxSize)
	case f.InProject:
		err = fault.New(fault.Denied, "%s: the envFile of %s is outside the project", f.File, f.Name).Hint("set the server up in %s", f.settings.MCPPath())
	default:
		text, err = textfile.Read(path, config.MaxSize)
	}
	if err != nil || len(text) == 0 {
		return map[string]string{}, err
	}
	return parseEnvFile(path, text)
}

// parseEnvFile parses in a helper process, since an agent may have written the file.
var parseEnvFile = func(path string, text []byte) (map[string]string, error) {
	variables := map[string]string{}
	err := inspection.Parse(context.Background(), inspection.ParseEnvFile, inspection.Text{Name: path, Content: text}, &variables)
	return variables, err
}
