package eval

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/operate/spawn"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/guest"
)

// Usual is the definition that is used when none is given.
const Usual = `---
name: eval
tools: [read, write, edit, exec, wsexec, ask, quiet]
rounds: [10, 15]
cost: [0.20, 0.30]
wall: [4m, 6m]
network: []
---
You are a capable assistant with a workspace of your own on a Linux server.
`

// Candidate is one of the things that are compared: a definition, on a model, run by an agent.
type Candidate struct {
	// Label names only the choices in which it differs from the other candidates.
	Label string
	Task  *spawn.Task
	// identity stays the same while the definition is edited, and whatever it is compared with.
	identity string
	// precursors has the text of the precursors beside a spore.cmk, keyed by their paths in a workspace.
	precursors map[string]string
}

// Lineup describes the candidates: one for each combination of its lists. An empty list leaves that choice at its default.
type Lineup struct {
	// Definitions are paths of spore.cmk files or precursors.
	Definitions, Models, Agents []string
	Effort, Temperature         string
	// Default is the definition to use if Definitions is empty. It is Usual if nil.
	Default []byte
}

// Candidates loads and checks each combination.
func (l Lineup) Candidates(cfg *config.Config) (all []Candidate, err error) {
	orOne := func(list []string) []string {
		if len(list) == 0 {
			return []string{""}
		}
		return list
	}
	for _, path := range orOne(l.Definitions) {
		for _, model := range orOne(l.Models) {
			for _, agent := range orOne(l.Agents) {
				c, err := l.load(cfg, path, model, agent)
				if err != nil {
					return nil, err
				}
				var label []string
				for i, list := range [][]string{l.Definitions, l.Models, l.Agents} {
					if len(list) > 1 {
						label = append(label, []string{path, model, agent}[i])
					}
				}
				c.Label = cmp.Or(strings.Join(label, " "), c.Task.Def.Model)
				if slices.ContainsFunc(all, func(other Candidate) bool { return other.identity == c.identity }) {
					return nil, fault.New(fault.Usage, "%s is named twice", c.Label).Hint("--repeat runs each row more than once")
				}
				all = append(all, c)
			}
		}
	}
	return all, nil
}

func realPath(path string) string {
	if path == "" {
		return ""
	}
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func (l Lineup) load(cfg *config.Config, path, model, agent string) (c Candidate, err error) {
	task, err := l.read(cfg, path)
	if err != nil {
		return c, err
	}
	like := &task.Like
	like.Model, like.Effort, like.Temperature = model, l.Effort, l.Temperature
	if agent != "" {
		if like.Definition, err = frontmatter.Set(like.DefinitionName, like.Definition, "agent", agent); err != nil {
			return c, err
		}
	}
	blueprint, err := scaffold.NewBlueprint(cfg, "eval", *like)
	if err != nil {
		return c, err
	}
	if task.Def, err = parse(like.DefinitionName, blueprint.Definition); err != nil {
		return c, err
	}
	c = Candidate{Task: task, identity: fmt.Sprintf("%q %q %q", realPath(path), task.Def.Model, agent)}
	if c.precursors, err = precursorsOf(path); err != nil {
		return c, err
	}
	like.Model, task.Def.Text, task.Def.OnWrap = task.Def.Model, string(blueprint.Definition), definition.Keep
	// Unlike a batch's hash, this one covers the limits, because hitting a limit fails a row. It also covers spore's
	// version, because spore's loop is part of what is tested.
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %q %q", blueprint.Definition, c.precursors, task.Schema, version.String())
	if file, scripted := strings.CutPrefix(task.Def.Model, "script/"); scripted {
		script, _ := os.ReadFile(file)
		sum.Write(script)
	}
	task.Sum = sum.Sum(nil)
	return c, checkAgent(cfg, task.Def)
}

// precursorsOf reads the precursors beside a spore.cmk. It follows no link, because an agent may have written them.
func precursorsOf(path string) (map[string]string, error) {
	if filepath.Base(path) != workspace.Definition {
		return nil, nil
	}
	dir, found := filepath.Dir(realPath(path)), map[string]string{}
	entries, _ := os.ReadDir(filepath.Join(dir, workspace.Precursors))
	for _, entry := range entries {
		if name := filepath.Join(workspace.Precursors, entry.Name()); entry.Type().IsRegular() {
			text, err := textfile.ReadIn(dir, name, frontmatter.MaxSize)
			if err != nil {
				return nil, err
			}
			found[name] = string(text)
		}
	}
	return found, nil
}

// checkAgent refuses a third-party agent that is not installed, or cannot talk to the model.
func checkAgent(cfg *config.Config, def *definition.Definition) error {
	if err := scaffold.CheckGuest(cfg, def.Agent, def.Environment); err != nil || def.Agent == "" {
		return err
	}
	template, err := guest.Load(cfg.Dir, def.Agent)
	if err != nil {
		return err
	}
	if def.Environment == "" { // with an environment, the agent may be installed there, and its first turn checks that
		policy := basePolicy(cfg)
		if _, err := template.Find(policy.Path, policy.Private); err != nil {
			return err
		}
	}
	route, err := cfg.Route(def.Model, "")
	if err != nil {
		return err
	}
	return template.Speaks(route)
}

// read fills in a task's Like and Schema.
func (l Lineup) read(cfg *config.Config, path string) (task *spawn.Task, err error) {
	task = &spawn.Task{Like: scaffold.Options{Definition: l.Default, DefinitionName: cmp.Or(path, "the definition")}}
	if path == "" {
		if l.Default == nil {
			task.Like.Definition = []byte(Usual)
		}
		return task, nil
	}
	text, err := textfile.Read(path, frontmatter.MaxSize)
	if err != nil {
		return nil, err
	}
	def, err := definition.ParseTemplate(path, text)
	if _, notOne := definition.ParsePrecursor(path, text); notOne == nil && (err != nil || filepath.Base(filepath.Dir(realPath(path))) == "precursors") {
		if task, err = spawn.Load(cfg, spawn.Options{Precursor: path, Model: cmp.Or(l.Models...)}); err == nil && task.UnusedAlias != nil {
			return nil, task.UnusedAlias
		}
		return task, err
	} else if err != nil {
		return nil, err
	}
	if def.Schema != "" {
		schema, err := textfile.ReadIn(filepath.Dir(realPath(path)), def.Schema, inspection.MaxSchemaBytes)
		if err != nil {
			return nil, err
		}
		task.Schema = string(schema)
	}
	task.Like.Definition, err = frontmatter.Remove(path, text, "schema")
	return task, err
}

func parse(name string, text []byte) (*definition.Definition, error) {
	def, err := definition.Parse(name, text)
	if err != nil {
		return nil, err
	}
	if len(def.Writes) > 0 {
		return nil, fault.New(fault.Usage, "%s has writes, so each row would change what the next one finds", name).
			Hint("remove that field, and name the directory in the column files: each row then has its own copy")
	}
	return def, nil
}

// definitionFor returns the candidate's definition, with a row's fields applied.
func (c Candidate) definitionFor(row Row, text []byte) (_ []byte, err error) {
	for _, key := range slices.Sorted(maps.Keys(row.Fields)) {
		if !slices.Contains([]string{"tools", "rounds", "cost", "wall"}, key) {
			return nil, fault.New(fault.Usage, "fields may hold tools, rounds, cost and wall, but not %.40q", key)
		}
		if text, err = frontmatter.SetList(c.Task.Like.DefinitionName, text, key, row.Fields[key]); err != nil {
			return nil, err
		}
	}
	return text, nil
}
