package runner

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/runner/libraries"
	"github.com/spore/spore/pkg/sandbox"
)

// renewLibraryList writes libraries.md just before the turn's first call that names it. So the list describes this sandbox, and a
// turn that does not read it runs no example.
func (r *run) renewLibraryList(c *call) {
	if r.plan.Can.LibraryList && strings.Contains(c.Args, libraries.File) {
		r.libraryList.Do(func() {
			if r.ownsLibraryList() {
				r.saveLibraryList(r.tryLibraries())
			}
		})
	}
}

// ownsLibraryList is false for a list that the user has written.
func (r *run) ownsLibraryList() bool {
	text, err := textfile.ReadIn(r.dir, libraries.File, libraries.MaxSize)
	return err == nil && (len(text) == 0 || bytes.HasPrefix(text, []byte(libraries.Mark)))
}

// saveLibraryList writes in place, since the sandbox's mount would not show a new file.
func (r *run) saveLibraryList(text string) {
	if r.ended() {
		return // the examples were cut short
	}
	if file, _, err := beneath.OpenFile(r.dir, libraries.File, os.O_WRONLY|os.O_TRUNC, beneath.NoLinks); err == nil {
		_, _ = file.WriteString(text) // on a full disk the turn ends anyway
		_ = file.Close()
	}
}

// tryLibraries runs the examples as exec would, but with no token for the door or the network.
func (r *run) tryLibraries() string {
	return libraries.Survey(r.plan.Libraries, func(script string) (string, bool) {
		output, stdout, err := os.Pipe()
		if err != nil {
			return "", false
		}
		defer output.Close()
		process, err := r.box.Start(sandbox.Command{Argv: sandbox.Shell(script), Env: r.env, Dir: r.dir, Timeout: libraries.Timeout}, nil, stdout, nil)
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
	_, err = RunCommand(ctx, rec, settings, Command{Kind: "libraries", Argv: sandbox.Shell(":"), Wall: 10 * time.Minute, libraryList: &list})
	return list, err
}
