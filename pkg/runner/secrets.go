package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/mcpspec"
)

const scrubbedNote = "Secrets in this result are shown as asterisks. The files still hold the real values, so do not write the asterisks back."

// secrets are the values that no model and no record may have: spore's own, and those of the hidden files.
type secrets struct {
	set scrub.Set
	own sync.Once
}

// knownSecrets returns the secrets to mask. It reads spore's own at the first use, so a turn that calls no tool spends no time on
// that.
func (r *run) knownSecrets() *scrub.Set {
	s := &r.turn.secrets
	s.own.Do(func() {
		s.set.Add(r.turn.config.Credentials()...)
		for _, server := range r.turn.root.plan.MCP {
			for _, settings := range []map[string]string{server.Env, server.Headers} {
				for _, value := range settings {
					s.set.Add(slices.DeleteFunc(strings.Fields(value), func(word string) bool {
						return !scrub.LooksRandom(word) || strings.HasPrefix(word, mcpspec.PlaceholderPrefix)
					})...)
				}
			}
		}
	})
	return &s.set
}

// learnSecrets adds the secrets that have appeared in the lent directories, except those that the model wrote in a call's own
// arguments. A sub-agent sees no directory that its turn does not, so the turn's helper searches for both.
func (r *run) learnSecrets(args, output string) error {
	root := r.turn.root
	if root.lent == nil || r.ended() {
		return nil
	}
	ctx := root.ctx
	if root.changes != nil { // a cancelled request would kill the helper, which also saves the changes
		ctx = root.changes.lasting
	}
	var shown inspection.Shown
	if strings.Contains(args, "git") {
		shown = inspection.Shown{Command: args, Output: output}
	}
	values, err := root.lent.NewSecrets(ctx, shown)
	r.turn.secrets.set.Add(slices.DeleteFunc(values, func(value string) bool { return strings.Contains(args, value) })...)
	r.fail(err, fault.InspectorDied)
	return err
}

// scrubResult masks the secrets in a result, and in the files that the agent has saved for it.
func (r *run) scrubResult(c *call, result *protocol.ToolResult) {
	known := r.knownSecrets()
	if text := known.String(result.Text); text != result.Text {
		result.Text = text + "\n" + notePrefix + scrubbedNote
	}
	result.Error = known.String(result.Error)
	base := filepath.Join(r.callsDir(), strconv.Itoa(int(c.No)))
	var saved []savedFile
	if record := known.JSON(result.Record); record != result.Record {
		result.Record, saved = record, append(saved, savedFile{path: base + ".json", text: record + "\n"})
	}
	for extension, path := range map[string]string{".out": result.OutPath, ".err": result.ErrPath} {
		// A call that was cut short has not said what it saved.
		if strings.HasSuffix(path, base+extension) || result.Record == "" && result.Outcome == protocol.Killed {
			saved = append(saved, savedFile{path: base + extension})
		}
	}
	r.scrubSaved(saved)
	r.saved = append(r.saved, slices.DeleteFunc(saved, func(file savedFile) bool { return file.text != "" })...)
}

// scrubConnection masks the secrets of hidden files, which the broker does not know.
func (r *run) scrubConnection(c *protocol.Connection) {
	known := r.knownSecrets()
	c.Path, c.Error = known.String(c.Path), known.String(c.Error)
	if whole := c.Capture; whole != nil {
		whole.URL, whole.RequestHeader, whole.ReplyHeader = known.String(whole.URL), known.String(whole.RequestHeader), known.String(whole.ReplyHeader)
		known.Bytes(whole.RequestBody)
		known.Bytes(whole.ReplyBody)
	}
}

// savedFile is a file under calls/.
type savedFile struct {
	path string
	// text, if any, is what it should hold.
	text string
	// size and secrets are the file's length and the number of known secrets when the file was last masked.
	size    int64
	secrets int
}

// scrubSaved masks the secrets in saved files. It also runs at the end of a run, since a background process may have added to a
// file.
func (r *run) scrubSaved(files []savedFile) {
	if len(files) == 0 {
		return
	}
	root, err := r.openRoot()
	if err == nil {
		defer root.Close()
		for i := range files {
			err = errors.Join(err, files[i].scrub(root, r.knownSecrets()))
		}
	}
	r.fail(err, fault.Internal)
}

func (f *savedFile) scrub(root *os.Root, known *scrub.Set) error {
	file, err := root.OpenFile(f.path, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil || !info.Mode().IsRegular() || info.Size() == f.size && known.Len() == f.secrets:
		return err
	case f.text != "":
		_, err = file.WriteString(f.text)
		return errors.Join(err, file.Truncate(int64(len(f.text))))
	}
	f.size, f.secrets = info.Size(), known.Len()
	return known.File(file)
}

// secretsForBroker returns the secrets that the broker lacks. The broker asks before it passes on a request of a third-party
// agent.
func (r *run) secretsForBroker(_ context.Context, has int) ([]string, error) {
	err := errors.Join(r.coverReplaced(), r.learnSecrets("", ""))
	return r.knownSecrets().Since(has), err
}
