// Package apply makes a machine match a folder of definitions, schedules, precursors, hooks, addresses and actions.
//
//	plan, err := apply.Prepare(host, "infra/spores", false)
//	err = plan.Apply()
//
// Prepare checks the whole folder and changes nothing. spore-apply(7) has the folder's layout.
package apply

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/secrecy"
	"github.com/spore/spore/pkg/spore"
)

// Verb is what a Step does.
type Verb string

// The verbs.
const (
	Add    Verb = "add"
	Change Verb = "change"
	Remove Verb = "remove"
	// Keep is for something that is no longer in the folder, but stays because it has a history on this machine.
	Keep Verb = "keep"
)

// Step is one difference between the folder and the machine.
type Step struct {
	Verb Verb `json:"verb"`
	// Path is that of a file in the folder. For an entry of a JSON file, it is followed by # and the entry's name.
	Path string `json:"path"`
	// History describes what a removal would lose.
	History string `json:"history,omitempty"`
	// Edited means that the machine's copy differs from what an earlier apply wrote. Saved is where that copy was saved.
	Edited bool   `json:"edited,omitempty"`
	Saved  string `json:"saved,omitempty"`
	Diff   string `json:"diff,omitempty"`
	Done   bool   `json:"done"`

	before []byte
}

// Plan holds the steps that make the machine match the folder.
type Plan struct {
	Steps []*Step `json:"steps"`
	// Mistakes are the errors in the folder. If there are any, nothing can be applied.
	Mistakes []*fault.Error `json:"mistakes,omitempty"`
	// Notes say what the folder cannot supply, such as a secret, and what the machine has beyond the folder.
	Notes []*fault.Error `json:"notes,omitempty"`

	host    *spore.Host
	dir     string
	secrets secrecy.Finder
	wanted  map[string]content
	// applied maps the path of each thing that an earlier apply wrote to the digest of its text.
	applied map[string]string
	// seen counts the folder's entries.
	seen int
	// parsed is the machine's JSON file that was read last. It is asked for each of its entries in turn.
	parsed struct {
		text    string
		entries map[string][]byte
		err     error
	}
}

// content is the folder's version of one file or entry.
type content struct {
	text       []byte
	executable bool
}

// Prepare reads and checks a folder, and compares it with the machine. With prune, the plan also removes what has a history.
func Prepare(host *spore.Host, dir string, prune bool) (*Plan, error) {
	p := &Plan{Steps: []*Step{}, host: host, dir: dir, secrets: secrecy.NewFinder(host.Config), wanted: map[string]content{}}
	var err error
	if p.applied, err = readApplied(host.Config); err != nil {
		return nil, err
	}
	if err := p.readFolder(); err != nil {
		return nil, err
	}
	p.planRemovals(prune)
	if p.check(); len(p.Mistakes) == 0 {
		p.planWrites()
		p.noteExtras()
	}
	if len(p.Mistakes) > 0 {
		p.Steps = []*Step{}
	}
	return p, nil
}

// mistake records an error in the folder. It ignores nil.
func (p *Plan) mistake(err error) {
	if err != nil {
		p.Mistakes = append(p.Mistakes, fault.From(err, fault.Usage))
	}
}

func (p *Plan) note(what *fault.Error) {
	if !slices.ContainsFunc(p.Notes, func(noted *fault.Error) bool { return noted.Message == what.Message }) {
		p.Notes = append(p.Notes, what)
	}
}

// shown returns the path by which messages name a file of the folder.
func (p *Plan) shown(path string) string { return filepath.Join(p.dir, path) }

// inOrder sorts paths so that each thing comes after the things that it may refer to.
func inOrder[T any](things map[string]T) []string {
	return slices.SortedFunc(maps.Keys(things), func(a, b string) int { return cmp.Or(cmp.Compare(parse(a).kind, parse(b).kind), cmp.Compare(a, b)) })
}

func (p *Plan) planWrites() {
	var writes []*Step
	for _, path := range inOrder(p.wanted) {
		place, wanted := p.placeOf(path), p.wanted[path]
		before, exists, err := place.read()
		p.mistake(err)
		switch {
		case !exists:
			writes = append(writes, &Step{Verb: Add, Path: path, Diff: p.diff(path, nil, wanted.text)})
		case !bytes.Equal(before, wanted.text):
			writes = append(writes, &Step{Verb: Change, Path: path, Edited: p.applied[path] != digest(before), Diff: p.diff(path, before, wanted.text), before: before})
		case place.upToDate != nil && !place.upToDate(wanted):
			writes = append(writes, &Step{Verb: Change, Path: path})
		}
	}
	p.Steps = append(writes, p.Steps...) // removals go last, so that nothing refers to what has been removed
}

// planRemovals plans to remove what an earlier apply wrote and the folder no longer has.
func (p *Plan) planRemovals(prune bool) {
	users := sync.OnceValue(p.readUsers)
	for _, path := range slices.Backward(inOrder(p.applied)) {
		t := parse(path)
		if _, stays := p.wanted[path]; stays || t.kind != definitionFile && t.spore != "" && !p.has(definitionPath(t.spore)) {
			continue // a spore's files go with it, or stay with it
		}
		place := p.placeOf(path)
		before, exists, err := place.read()
		if p.mistake(err); !exists {
			continue
		}
		step := &Step{Verb: Remove, Path: path, Edited: p.applied[path] != digest(before), Diff: p.diff(path, before, nil), before: before}
		if place.history != nil {
			step.History = place.history()
		}
		if user := p.lastingUser(users()[path]); user != "" {
			step.History = cmp.Or(step.History, "a use in "+user)
		}
		if step.Edited {
			step.History = cmp.Or(step.History, "an edit that was made on this machine")
		}
		if step.History != "" && !prune {
			step.Verb, step.Diff = Keep, ""
		}
		p.Steps = append(p.Steps, step)
	}
}

func (p *Plan) has(path string) bool {
	_, found := p.wanted[path]
	return found
}

// willExist reports whether the machine has a thing once the plan is applied.
func (p *Plan) willExist(path string) bool {
	if p.has(path) {
		return true
	}
	_, exists, _ := p.placeOf(path).read()
	return exists && !slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Path == path && s.Verb == Remove })
}

// diff masks any secrets in the machine's copy, because diffs end up in CI logs.
func (p *Plan) diff(path string, before, after []byte) string {
	before, after = decoded(before), decoded(after)
	secrets := append(p.secrets.In(before), secrecy.InURLs(string(before))...)
	return udiff.Unified("machine/"+path, "folder/"+path, string(secrecy.Hide(before, secrets)), string(after))
}

// Apply carries out the steps. It stops at the first that fails, and a second apply continues from there. The caller must
// hold Lock.
func (p *Plan) Apply() error {
	if len(p.Mistakes) > 0 {
		return p.Mistakes[0]
	}
	// List everything in AppliedFile before writing it. Otherwise a crash could leave files that no later apply knows of.
	for path, wanted := range p.wanted {
		p.applied[path] = cmp.Or(p.applied[path], digest(wanted.text))
	}
	if err := writeApplied(p.host.Config, p.applied); err != nil {
		return err
	}
	saveIn := filepath.Join(p.host.Config.StateDir, "replaced", time.Now().Format("20060102-150405.000"))
	for _, step := range p.Steps {
		if err := p.take(step, saveIn); err != nil {
			failure := fault.From(err, fault.Internal)
			return errors.Join(fault.New(failure.Type, "cannot %s %s: %s", step.Verb, step.Path, failure.Message).
				Hint("%s", cmp.Or(failure.Next, "fix that, and apply again")), writeApplied(p.host.Config, p.applied))
		}
	}
	for path := range p.applied {
		if wanted, stays := p.wanted[path]; stays {
			p.applied[path] = digest(wanted.text)
		} else if _, exists, err := p.placeOf(path).read(); err == nil && !exists {
			delete(p.applied, path)
		}
	}
	p.noteUnready()
	return writeApplied(p.host.Config, p.applied)
}

func (p *Plan) take(step *Step, saveIn string) (err error) {
	if step.Verb == Keep {
		return nil
	}
	if step.Edited {
		step.Saved = filepath.Join(saveIn, step.Path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(step.Saved), 0o700), atomicfile.Replace(step.Saved, step.before, 0o600)); err != nil {
			return fmt.Errorf("its present text cannot be saved: %w", err)
		}
	}
	if place := p.placeOf(step.Path); step.Verb == Remove {
		err = place.remove(step.History != "")
	} else if err = place.write(p.wanted[step.Path]); err == nil {
		p.applied[step.Path] = digest(p.wanted[step.Path].text)
	}
	step.Done = err == nil
	return err
}
