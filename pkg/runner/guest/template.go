// Package guest describes the third-party agents that can run in place of spore's own loop.
//
//	agent, err := guest.Load(configDir, "codex")
//	launch := agent.Fill(guest.Values{Origin: "http://127.0.0.1:61081", ...})
//
// Each has a template: built in, or NAME.cmk in the configuration's agents directory.
package guest

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/sandbox"
)

const directory, extension = "agents", ".cmk"

//go:embed agents
var builtIn embed.FS

// Template says how to run one agent, unattended, with its prompt on standard input.
type Template struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Install     string `json:"install,omitempty"`
	// File is the template's path. It is empty for a built-in template.
	File string         `json:"file,omitempty"`
	APIs []protocol.API `json:"apis"`

	// apiNames holds the agent's own word for each API.
	apiNames map[protocol.API]string
	command  []string
	// resume is empty for an agent that has to be told the conversation again.
	resume []string
	env    []string
	// config is a file in the agent's state directory, and body is its text.
	config, body string
}

// Names lists the built-in agents and the user's.
func Names(configDir string) (names []string) {
	for _, root := range []fs.FS{builtIn, os.DirFS(configDir)} {
		files, _ := fs.Glob(root, directory+"/[^.]*"+extension)
		for _, file := range files {
			names = append(names, strings.TrimSuffix(filepath.Base(file), extension))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Load reads a template. The user's wins over a built-in one.
func Load(configDir, name string) (*Template, error) {
	t := &Template{Name: name, File: filepath.Join(configDir, directory, name+extension), apiNames: map[protocol.API]string{}}
	if names := Names(configDir); !slices.Contains(names, name) {
		return nil, fault.New(fault.UnknownAgent, "there is no agent %.80q", name).
			Hint("%s; a file in %s adds one", suggest.Hint(name, names), filepath.Join(configDir, directory))
	}
	path := t.File
	text, err := textfile.Read(path, frontmatter.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		t.File = ""
		text, err = builtIn.ReadFile(directory + "/" + name + extension)
	}
	if err != nil {
		return nil, err
	}
	return t, t.parse(path, text)
}

func (t *Template) parse(path string, text []byte) error {
	document, err := frontmatter.Parse(path, text)
	if err != nil {
		return err
	}
	words := func(into *[]string) func([]string) error {
		return func(values []string) error {
			if *into = values; len(values) == 0 {
				return errors.New("it must name a program")
			}
			return checkVariables(values...)
		}
	}
	t.body = document.Body
	_, document.BodyIsData = document.Field("config")
	err = document.Apply([]frontmatter.Rule{
		{Key: "description", Example: "what it is", MayBeEmpty: true, Set: frontmatter.One(&t.Description, frontmatter.Text)},
		{Key: "install", Example: "npm install -g NAME", MayBeEmpty: true, Set: frontmatter.One(&t.Install, frontmatter.Text)},
		{Key: "apis", Example: "[chat, messages]", Required: true, Set: frontmatter.Each(&t.APIs, t.parseAPI)},
		{Key: "command", Example: "[NAME, --print]", Required: true, Set: words(&t.command)},
		{Key: "resume", Example: "[NAME, --print, --continue]", Set: words(&t.resume)},
		{Key: "env", Example: "[OPENAI_BASE_URL=$(url), OPENAI_API_KEY=$(key)]", Set: frontmatter.Each(&t.env, assignment)},
		{Key: "config", Example: "config.json", Set: frontmatter.One(&t.config, localPath)},
	})
	if err != nil {
		return err
	}
	if err := checkVariables(t.body); err != nil {
		return document.Errorf(document.Line(""), "the text after the fields: %v", err)
	}
	return nil
}

func (t *Template) parseAPI(item string) (protocol.API, error) {
	name, own, renamed := strings.Cut(item, "=")
	api, err := frontmatter.OneOf[protocol.API]("chat", "responses", "messages")(strings.TrimSpace(name))
	if t.apiNames[api] = string(api); renamed {
		t.apiNames[api] = strings.TrimSpace(own)
	}
	return api, err
}

func assignment(item string) (string, error) {
	if name, _, assigns := strings.Cut(item, "="); !assigns || !textfile.IsVariable(name) {
		return "", fmt.Errorf("%.40q is not NAME=value", name)
	}
	return item, checkVariables(item)
}

func localPath(path string) (string, error) {
	if !filepath.IsLocal(path) || strings.HasPrefix(path, "~") {
		return "", fmt.Errorf("%.80q is not a path within the agent's state directory", path)
	}
	return path, nil
}

// Find gives the agent's program on a search path. A sandbox shows nothing within the private directories.
func (t *Template) Find(path, private []string) (string, error) {
	program, next := t.command[0], "install it"
	if t.Install != "" {
		next = "install it with `" + t.Install + "`"
	}
	file := lookUp(program, path)
	target, _ := filepath.EvalSymlinks(file)
	within := func(dir string) bool {
		dir, _ = filepath.EvalSymlinks(dir)
		return sandbox.Within(target, dir)
	}
	switch {
	case file != "" && filepath.IsAbs(program) && slices.ContainsFunc(private, within):
		return "", fault.New(fault.AgentOutOfReach, "the program %s is among spore's own files, which no sandbox can see", file).Hint("move it, and change command in %s", t.File)
	case file != "":
		return file, nil
	case filepath.IsAbs(program):
		return "", fault.New(fault.AgentNotInstalled, "the agent %s needs the program %s, which is missing or not executable", t.Name, program).Hint("%s, or change command in %s", next, t.File)
	}
	const offPath = "add the directory that it is installed in with spore env add, and name that under environment:"
	missing := fault.New(fault.AgentNotInstalled, "the agent %s needs the program %s, which is not on the spore's PATH", t.Name, program)
	if file = lookUp(program, filepath.SplitList(os.Getenv("PATH"))); file != "" {
		return "", missing.Hint("it is at %s: %s, or run spore define NAME --definition FILE, which takes your current PATH", file, offPath)
	}
	return "", missing.Hint("%s; if it is outside the PATH that the spore was defined with, %s", next, offPath)
}

func lookUp(program string, path []string) string {
	if filepath.IsAbs(program) {
		path = []string{"/"}
	}
	for _, dir := range path {
		file := filepath.Join(dir, program)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return file
		}
	}
	return ""
}

// Programs lists the programs that the template names by an absolute path.
func (t *Template) Programs() (programs []string) {
	for _, words := range [][]string{t.command, t.resume} {
		if len(words) > 0 && filepath.IsAbs(words[0]) {
			programs = append(programs, words[0])
		}
	}
	return programs
}

// Speaks refuses a model whose provider the agent cannot talk to.
func (t *Template) Speaks(route protocol.Route) error {
	if slices.Contains(t.APIs, route.API) {
		return nil
	}
	return fault.New(fault.AgentAPIMismatch, "%s speaks %v, and the API of %s is %s", t.Name, t.APIs, route.Model, route.API).
		Hint("choose another model; spore provider ls shows each provider's API")
}
