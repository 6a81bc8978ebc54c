// Package action reads the owner's declarations of what an agent may propose to run on the host.
//
//	a, err := action.Load(cfg.Dir, "restart")
//	argv, err := a.Fill(map[string]string{"unit": "nginx"})
//
// The declarations are in the configuration directory, which no sandbox can write.
package action

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
)

// Folder holds a file NAME.cmk for each action, within the configuration directory.
const Folder = "actions"

const extension = ".cmk"

// Action is a program that a person may approve, with typed arguments.
type Action struct {
	Name string `json:"name"`
	// Description is for the agent.
	Description string `json:"description"`
	// Run is the program and its words, in which {name} stands for an argument.
	Run       []string   `json:"run"`
	Arguments []Argument `json:"arguments,omitempty"`
	Dir       string     `json:"dir"`
	// Env names the variables of the environment file that the program gets.
	Env     []string      `json:"env,omitempty"`
	Wall    time.Duration `json:"wall"`
	Expires time.Duration `json:"expires"`
}

// Names lists the actions that are declared.
func Names(configDir string) (all []string, err error) {
	entries, err := os.ReadDir(filepath.Join(configDir, Folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name, found := strings.CutSuffix(entry.Name(), extension); found && !strings.HasPrefix(name, ".") {
			all = append(all, name)
		}
	}
	return all, err
}

// Path is where an action is declared.
func Path(configDir, name string) string { return filepath.Join(configDir, Folder, name+extension) }

// Load reads one declaration.
func Load(configDir, name string) (*Action, error) {
	if err := names.Check(name); err != nil {
		return nil, err
	}
	path := Path(configDir, name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NotFound, "no action named %s is declared", name).Hint("write %s, as spore-actions(7) shows", path)
	}
	text, err := textfile.Read(path, frontmatter.MaxSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads the text of a declaration. The path gives the action its name.
func Parse(path string, text []byte) (*Action, error) {
	document, err := frontmatter.Parse(path, text)
	if err != nil {
		return nil, err
	}
	a := &Action{Name: strings.TrimSuffix(filepath.Base(path), extension), Description: document.Body, Dir: "/", Wall: 5 * time.Minute, Expires: 24 * time.Hour}
	if err := names.Check(a.Name); err != nil {
		return nil, err
	}
	rules := []frontmatter.Rule{
		{Key: "run", Example: "[/usr/bin/systemctl, restart, {unit}]", Required: true, Set: a.setRun},
		{Key: "dir", Example: "/srv/site", Set: frontmatter.One(&a.Dir, absolute)},
		{Key: "env", Example: "[DEPLOY_TOKEN]", Set: frontmatter.Each(&a.Env, variable)},
		{Key: "wall", Example: "5m", Set: frontmatter.One(&a.Wall, positive)},
		{Key: "expires", Example: "24h", Set: frontmatter.One(&a.Expires, positive)},
	}
	run, _ := document.Field("run")
	a.Arguments = argumentsIn(run.Values)
	if len(a.Arguments) > maxArguments {
		return nil, document.Errorf(run.Line, "%d arguments are past the limit of %d", len(a.Arguments), maxArguments)
	}
	for i := range a.Arguments {
		rules = append(rules, a.Arguments[i].rules()...)
	}
	if err := document.Apply(rules); err != nil {
		return nil, err
	}
	for _, argument := range a.Arguments {
		if argument.types != 1 {
			return nil, document.Errorf(run.Line, "{%s} needs one type, and has %d", argument.Name, argument.types).
				Hint("give it one line of %[1]s.oneOf: [a, b], %[1]s.range: [1, 10], %[1]s.matches: v[0-9]+ or %[1]s.text: 200", argument.Name)
		}
	}
	if name := a.textAsCode(); name != "" {
		return nil, document.Errorf(run.Line, "{%s} can hold any command, and here it would be run as code", name).
			Hint("pass it to a script as a word of its own, or give it a narrower type, such as matches: [a-z0-9.]+")
	}
	if a.Description == "" {
		return nil, document.Errorf(document.Line(""), "nothing follows the fields").Hint("after this line, tell the agent what the action does")
	}
	return a, nil
}

func (a *Action) setRun(words []string) error {
	if len(words) == 0 || !filepath.IsAbs(words[0]) || placeholder().MatchString(words[0]) {
		return errors.New("it must begin with the absolute path of a program, which holds no argument")
	}
	if _, err := os.Stat(words[0]); len(words) == 1 && strings.Contains(words[0], " ") && err != nil {
		return errors.New("no shell splits it, so put a comma between its words")
	}
	if at := slices.IndexFunc(words, func(word string) bool { return !Visible(word) }); at >= 0 {
		return fmt.Errorf("%.80q holds a character that cannot be shown", words[at])
	}
	a.Run = words
	return nil
}

func absolute(path string) (string, error) {
	if !filepath.IsAbs(path) || !Visible(path) {
		return "", fmt.Errorf("%.80q is not an absolute path", path)
	}
	return filepath.Clean(path), nil
}

func variable(name string) (string, error) {
	if !textfile.IsVariable(name) {
		return "", errors.New("it takes only the names of variables, whose values are in the environment file")
	}
	return name, nil
}

func positive(text string) (time.Duration, error) {
	duration, err := units.ParseDuration(text)
	if err == nil && duration <= 0 {
		err = errors.New("it must be above zero")
	}
	return duration, err
}

// Usage is the action's name, and what each argument may be.
func (a *Action) Usage() string {
	words := []string{a.Name}
	for _, argument := range a.Arguments {
		words = append(words, argument.Name+"=<"+argument.describe()+">")
	}
	return strings.Join(words, " ")
}
