package runner

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/runner/libraries"
	"github.com/spore/spore/pkg/sandbox"
)

// withLibraries lends the libraries of the spore's sporangium from where they lie.
func withLibraries(r *run) error {
	settings, err := r.turn.ws.Settings()
	if err != nil {
		return err
	}
	if r.libraries = sporangium.Libraries(r.turn.config.Dir, settings.Sporangium); len(r.libraries) == 0 {
		return nil
	}
	for _, dir := range r.libraries {
		r.grant(dir, sandbox.ReadOnly)
	}
	r.onReady = append(r.onReady, func() error {
		for variable, below := range map[string]string{"PATH": "bin", "PYTHONPATH": "python", "NODE_PATH": "node_modules"} {
			var dirs []string
			for _, dir := range r.libraries {
				dirs = append(dirs, filepath.Join(dir, below))
			}
			r.env = slices.DeleteFunc(r.env, func(assignment string) bool {
				earlier, same := strings.CutPrefix(assignment, variable+"=")
				if same {
					dirs = append(dirs, earlier)
				}
				return same
			})
			r.env = append(r.env, variable+"="+strings.Join(dirs, ":"))
		}
		return nil
	})
	return nil
}

// withLibraryList writes libraries.md just before the turn's first call that names it.
// So the list is of this very sandbox, and a turn that does not read it runs no example.
func withLibraryList(r *run) error {
	if r.parent != nil || !r.def.RunsCommands() {
		return nil
	}
	var once sync.Once
	r.beforeCall = append(r.beforeCall, func(c *call) error {
		if strings.Contains(c.Args, libraries.File) {
			once.Do(func() {
				if r.ownsLibraryList() {
					r.saveLibraryList(r.tryLibraries())
				}
			})
		}
		return nil
	})
	return nil
}

// ownsLibraryList is false for a list that the user has written.
func (r *run) ownsLibraryList() bool {
	text, err := textfile.ReadIn(r.dir, libraries.File, libraries.MaxSize)
	return err == nil && (len(text) == 0 || bytes.HasPrefix(text, []byte(libraries.Mark)))
}

// saveLibraryList writes in place, since a sandbox has the file by its inode.
func (r *run) saveLibraryList(text string) {
	if r.ended() {
		return // the examples were cut short
	}
	if file, err := os.OpenFile(filepath.Join(r.dir, libraries.File), os.O_WRONLY|os.O_TRUNC|syscall.O_NOFOLLOW, 0); err == nil {
		_, _ = file.WriteString(text) // on a full disk the turn ends anyway
		_ = file.Close()
	}
}

// tryLibraries runs the examples as exec would, but with no token for the door or the network.
func (r *run) tryLibraries() string {
	return libraries.Survey(r.libraries, func(script string) (string, bool) {
		output, stdout, err := os.Pipe()
		if err != nil {
			return "", false
		}
		defer output.Close()
		process, err := r.box.Start(sandbox.Command{Argv: Shell(script), Env: r.env, Dir: r.dir, Timeout: libraries.Timeout}, nil, stdout, nil)
		if rpc.CloseFiles([]*os.File{stdout}); err != nil {
			return "", false
		}
		exit, err := process.Wait()
		_ = output.SetReadDeadline(time.Now().Add(time.Second)) // a child may keep the pipe open
		text, _ := io.ReadAll(io.LimitReader(output, 4096))
		return string(text), err == nil && exit.Code == 0
	})
}

// Libraries runs the examples in a sandbox of the spore's, renews its libraries.md, and returns the list.
func Libraries(ctx context.Context, rec *record.Record, settings *config.Config) (list string, err error) {
	survey := func(r *run) error {
		r.onReady = append(r.onReady, func() error {
			if list = r.tryLibraries(); r.ownsLibraryList() {
				r.saveLibraryList(list)
			}
			return nil
		})
		return nil
	}
	_, err = RunCommand(ctx, rec, settings, Command{Kind: "libraries", Argv: Shell(":"), Wall: 10 * time.Minute, features: []func(*run) error{survey}})
	return list, err
}
