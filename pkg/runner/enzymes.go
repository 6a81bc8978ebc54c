package runner

import (
	"context"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

// maxLentFile is the size of the largest file of an enzyme. Each file is read again at every call.
const maxLentFile = 256 * units.MB

// fingerprint identifies a file and its content.
type fingerprint struct {
	info os.FileInfo
	sum  [sha256.Size]byte
}

// enzymes are the programs lent to one sub-agent. They run in a second sandbox, which starts at the first call.
type enzymes struct {
	cell   *run
	prints map[string]fingerprint

	// mu lets one call at a time be checked, and guards box.
	mu  sync.Mutex
	box *sandbox.Sandbox
}

// newEnzymes takes a fingerprint of each file of a sub-agent's enzymes, so that a later change is noticed.
func newEnzymes(r *run) (*enzymes, error) {
	e := &enzymes{cell: r, prints: map[string]fingerprint{}}
	for _, enzyme := range r.def.Enzymes {
		for _, path := range filesOf(enzyme) {
			file, mark, err := e.open(path)
			if err != nil {
				return nil, err
			}
			_ = file.Close()
			e.prints[path] = mark
		}
		if e.prints[enzyme.Path].info.Mode()&0o100 == 0 {
			return nil, fault.New(fault.Usage, "the enzyme %s is not executable", enzyme.Path).Hint("chmod +x it")
		}
	}
	return e, nil
}

func filesOf(enzyme definition.Enzyme) []string { return append([]string{enzyme.Path}, enzyme.With...) }

// open opens a file of an enzyme. It refuses the file unless the spore can read it and the sub-agent cannot.
func (e *enzymes) open(path string) (*os.File, fingerprint, error) {
	ws := e.cell.turn.ws
	top, _, _ := strings.Cut(path, "/")
	switch {
	case e.cell.parent.hides(ws.Path(path)) || workspace.Hidden(top):
		return nil, fingerprint{}, fault.New(fault.Denied, "%s is hidden from the spore, so the spore cannot lend it", path)
	case sandbox.Within(ws.Path(path), e.cell.dir):
		return nil, fingerprint{}, fault.New(fault.Denied, "%s is in the sub-agent's own directory", path).Hint("keep an enzyme's files outside it")
	}
	file, info, err := beneath.OpenFile(ws.Shared().Dir, path, os.O_RDONLY, beneath.NoLinks)
	if err != nil {
		return nil, fingerprint{}, textfile.OpenError(path, err)
	}
	mark := fingerprint{info: info}
	hash := sha256.New()
	if info.Size() > maxLentFile {
		err = textfile.TooLarge(path, maxLentFile)
	} else {
		_, err = io.Copy(hash, io.LimitReader(file, maxLentFile))
	}
	if err != nil {
		_ = file.Close()
		return nil, mark, err
	}
	hash.Sum(mark.sum[:0])
	return file, mark, nil
}

// reopen opens a file again, and fails if it has changed.
func (e *enzymes) reopen(path string) (*os.File, error) {
	file, now, err := e.open(path)
	if was := e.prints[path]; err != nil || now.sum != was.sum || !os.SameFile(now.info, was.info) {
		_ = file.Close()
		return nil, fault.New(fault.EnzymeChanged, "a file of an enzyme has changed since this sub-agent started").Hint("say so in your answer")
	}
	return file, nil
}

func (d caller) runEnzyme(ctx context.Context, words [][]byte) (int, error) {
	streams := rpc.TakeFiles(ctx)
	defer rpc.CloseFiles(streams)
	if len(words) == 0 || len(streams) != 3 || slices.ContainsFunc(streams, func(f *os.File) bool { return !isPipe(f) }) {
		return 0, fault.New(fault.Usage, "an enzyme is called by name, with three pipes")
	}
	r := d.run
	at := slices.IndexFunc(r.def.Enzymes, func(enzyme definition.Enzyme) bool { return enzyme.Name == string(words[0]) })
	if at < 0 {
		return 0, fault.New(fault.NotFound, "there is no enzyme %.40q", words[0]).Hint("your instructions name those that you have")
	}
	box, err := r.enzymes.ready(r.def.Enzymes[at])
	if err != nil {
		return 0, err
	}
	// The enzyme needs another $HOME. The sub-agent can write its own, and an interpreter would look for code there.
	env := box.Env()
	for _, variable := range env {
		if scratch, found := strings.CutPrefix(variable, "TMPDIR="); found {
			env = append(env, "HOME="+scratch)
		}
	}
	command := sandbox.Command{Argv: []string{r.turn.ws.Path(r.def.Enzymes[at].Path)}, Dir: r.dir, Env: append(env, plan.UTF8Locale, "SPORE_WORKSPACE="+r.turn.ws.Shared().Dir)}
	for _, word := range words[1:] {
		command.Argv = append(command.Argv, string(word))
	}
	if d.call.Name == toolspec.WsExec {
		command.View = sandbox.WriteView
	}
	process, err := box.Start(command, streams...)
	if err != nil {
		return 0, err
	}
	kill := func() { _ = process.Kill() }
	defer kill()
	defer context.AfterFunc(ctx, kill)()
	exit, err := process.Wait()
	return exit.Code, err
}

// ready checks an enzyme's files, and returns the sandbox that has them.
func (e *enzymes) ready(enzyme definition.Enzyme) (box *sandbox.Sandbox, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	r, paths := e.cell, filesOf(enzyme)
	if e.box == nil {
		paths = nil
		for path := range e.prints {
			paths = append(paths, path)
		}
	}
	// The enzymes' sandbox has the sub-agent's directories and limits, but not its network or its programs.
	policy := r.policy
	policy.Programs, policy.Files, policy.Listen, policy.Hosts, policy.Home = nil, nil, nil, nil, ""
	policy.Grants = slices.Clone(policy.Grants)
	for _, path := range paths {
		file, err := e.reopen(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		policy.Grants = append(policy.Grants, sandbox.Grant{Path: filepath.Join(r.turn.ws.Shared().Dir, path), Handle: file})
	}
	if err = r.ctx.Err(); err == nil && e.box == nil {
		if e.box, err = sandbox.Start(r.ctx, policy); err == nil {
			r.turn.deadlines.add(e.box, r)
		}
	}
	return e.box, err
}

func (e *enzymes) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.box != nil {
		_ = e.box.Close()
	}
}
