package spore

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// RunOptions say what a one-off run is like. With none, it is the default sporangium on the default model.
type RunOptions struct {
	Model string
	// Like names a spore whose definition and precursors it copies, but not its data or history.
	Like       string
	Sporangium string
}

// Run takes one message through a turn with no history, in a workspace of its own that then stays
// as its record. If ctx ends first, the turn is stopped, since nobody would come back for it.
func (h *Host) Run(ctx context.Context, options RunOptions, message Message, observer Observer) (Result, error) {
	return h.runOnce(ctx, DefineOptions{Model: options.Model, Like: options.Like, Sporangium: options.Sporangium}, message, observer)
}

func (h *Host) runOnce(ctx context.Context, options DefineOptions, message Message, observer Observer) (Result, error) {
	if _, err := message.row(); err != nil {
		return Result{}, err
	}
	ws, err := h.plantOneOff("run", options)
	if err != nil {
		return Result{}, err
	}
	to := &recipient{host: h, ws: ws}
	defer to.close()
	if h.Resident == nil { // or the sender and the runner would wait on each other to make the record
		err = to.open()
	}
	var sent Sent
	if err == nil {
		sent, err = to.send(message)
	}
	if err != nil {
		return Result{}, errors.Join(err, removeTree(ws.Dir))
	}
	observer.sent(sent)
	return h.followRun(ctx, to.rec, sent, observer)
}

// FollowRun is Follow for the message of a Run, whose turn is stopped if ctx ends first.
func (h *Host) FollowRun(ctx context.Context, sent Sent, observer Observer) (Result, error) {
	rec, err := h.record(sent.Spore)
	if err != nil {
		return Result{}, err
	}
	defer rec.Close()
	return h.followRun(ctx, rec, sent, observer)
}

func (h *Host) followRun(ctx context.Context, rec *record.Record, sent Sent, observer Observer) (Result, error) {
	stop := sync.OnceFunc(func() { _, _ = h.Stop(context.WithoutCancel(ctx), sent.Spore) })
	forget := context.AfterFunc(ctx, stop) // not once follow returns, since the observer may be stuck in a write
	result, err := h.follow(ctx, rec, sent, observer)
	if !forget() || err != nil || !result.Read {
		stop()
	}
	return result, err
}

// DefineOneOff makes a spore among the one-off runs, for a caller that has files to put in it or several
// messages to send. Its name is the prefix, the time and a random part.
func (h *Host) DefineOneOff(prefix string, options DefineOptions) (workspace.Workspace, error) {
	ws, err := h.plantOneOff(prefix, options)
	if err != nil {
		return ws, err
	}
	return ws, announce(ws)
}

func (h *Host) plantOneOff(prefix string, options DefineOptions) (workspace.Workspace, error) {
	name := prefix + time.Now().UTC().Format("-20060102-150405-") + strings.ToLower(rand.Text()[:8])
	dir := filepath.Join(h.Config.Home, workspace.OneOffs, name)
	err := h.plant(dir, options)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return workspace.Workspace{Name: name, Dir: dir, Home: h.Config.Home}, err
}
