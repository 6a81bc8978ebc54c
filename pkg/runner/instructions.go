package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
)

// maxPathsInCommand bounds the words of a command that are taken for paths.
const maxPathsInCommand = 32

// foreignDirs hold other people's code, whose instructions are not the user's.
var foreignDirs = []string{".git", "node_modules", "vendor", "site-packages"}

// nested tracks where in the project the model works, to give it the instructions of those directories.
type nested struct {
	// touched are the absolute paths that the last round's calls named.
	touched []string
	// read holds, by directory, the instructions that this run has read.
	read map[string]string
}

// addOwnInstructions gives the built-in loop what the user wants in every project.
func (r *run) addOwnInstructions() error {
	if r.parent != nil || r.def.Agent != "" || projectRoot(r.plan.Lent) == "" {
		return nil
	}
	path := filepath.Join(r.turn.config.Dir, "AGENTS.md")
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if r.plan.AgentCanChange(path) { // it could then be a link to any file
		r.leaveOut(path, "it leads into a directory that the agent can change")
		return nil
	}
	content, err := textfile.Read(path, inspection.MaxInstructions)
	if err != nil {
		return err
	}
	text, err := textfile.Text(fault.BadConfig, path, content)
	if text = strings.TrimSpace(text); text != "" {
		r.system = append(r.system, "The user's instructions for every project say:\n\n"+r.knownSecrets().String(text))
	}
	return err
}

// quoteInstructions returns the instructions as text for the model. It tells the user of any file that is left out, once in a
// conversation.
func (r *run) quoteInstructions(found inspection.Instructions) string {
	for _, file := range found.LeftOut {
		if r.def.Agent == "" && !r.ended() { // a third-party agent reads its files itself
			r.commit(func(tx record.Tx) {
				tx.EmitOnce(r.Run, event.Refusal{What: plain.Line(file.Path, 200) + event.IsLeftOut, Why: file.Why})
			})
		}
	}
	var parts []string
	for _, file := range found.Files {
		parts = append(parts, fmt.Sprintf("The project's %s says:\n\n%s", file.Path, file.Text))
		if file.Cut {
			parts = append(parts, notePrefix+"The rest of "+file.Path+" is left out. Read the file for it.")
		}
	}
	return r.knownSecrets().String(strings.Join(parts, "\n\n"))
}

// notePaths remembers the paths that a call names. In a command, those are the words with a slash, and the one after cd.
func (r *run) notePaths(c *call) {
	if r.parent != nil || projectRoot(r.plan.Lent) == "" {
		return
	}
	args, err := toolspec.Parse(c.Call)
	if err != nil {
		return
	}
	paths, last := []string{args.Path}, ""
	for word := range strings.FieldsFuncSeq(args.Command, func(r rune) bool { return strings.ContainsRune(" \t\n\"';&|<>()=", r) }) {
		if len(paths) <= maxPathsInCommand && len(word) < 1<<10 && (strings.Contains(word, "/") || last == "cd" || last == "-C") {
			paths = append(paths, word)
		}
		last = word
	}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(r.plan.WorkDir, path)
		}
		r.pending.nested.touched = append(r.pending.nested.touched, filepath.Clean(path))
	}
}

// addNestedInstructions adds the instructions of each directory on the way to a touched path, outermost first. It skips those that
// the context has.
func (r *run) addNestedInstructions(in *input) {
	root, touched := projectRoot(r.plan.Lent), append([]string{r.plan.WorkDir}, r.pending.nested.touched...)
	r.pending.nested.touched = nil
	var notes []newEntry
	looked := map[string]bool{}
	for _, path := range touched {
		if root == "" || path == root || !sandbox.Within(path, root) {
			continue
		}
		dir := root
		for name := range strings.SplitSeq(strings.TrimPrefix(path, root+"/"), "/") {
			dir = filepath.Join(dir, name)
			if info, err := os.Lstat(dir); err != nil || !info.IsDir() || slices.Contains(foreignDirs, name) {
				break
			}
			if looked[dir] {
				continue
			}
			looked[dir] = true
			text := r.instructionsOf(dir)
			if text == "" {
				continue
			}
			if told := r.talk.state.Instructions[dir]; told.Digest != shortDigest(text) || told.EntryNo < r.talk.state.First {
				entry := newNote(fmt.Sprintf("For work under %q, these instructions add to the others.\n\n%s", strings.TrimPrefix(dir, root+"/"), text))
				entry.instructs = dir
				notes = append(notes, entry)
			}
		}
	}
	in.prepend(notes...)
}

// instructionsOf returns a directory's instructions. It asks the helper only if the directory has such a file, and only once in a
// run.
func (r *run) instructionsOf(dir string) string {
	text, read := r.pending.nested.read[dir]
	if read || !slices.ContainsFunc(inspection.InstructionFiles, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}) {
		return text
	}
	found, err := r.lent.Instructions(r.ctx, dir)
	if err != nil {
		r.leaveOut("the file of instructions in "+dir, err.Error())
	}
	if r.pending.nested.read == nil {
		r.pending.nested.read = map[string]string{}
	}
	r.pending.nested.read[dir] = r.quoteInstructions(found)
	return r.pending.nested.read[dir]
}

// recordInstructed notes that the latest entry holds a directory's instructions.
func (r *run) recordInstructed(tx record.Tx, dir string) {
	state := &r.talk.state
	if state.Instructions == nil {
		state.Instructions = map[string]record.Told{}
	}
	state.Instructions[dir] = record.Told{Digest: shortDigest(r.pending.nested.read[dir]), EntryNo: r.talk.outline[len(r.talk.outline)-1].No}
	tx.SetContext(r.CellNo, *state)
}

func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
