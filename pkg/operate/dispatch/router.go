package dispatch

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/spore"
)

const (
	routingTime     = time.Second
	maxRouterOutput = 16 << 10
	maxRouterScript = 1 << 20
)

// routeSome runs the routers on new arrivals, for about routingTime. It sets when each is due, both in held and in the
// record.
func (r *release) routeSome(ctx context.Context, held []record.Arrival) error {
	before := slices.Clone(held)
	began := time.Now()
	for i := range held {
		a := &held[i]
		if a.Routed {
			continue
		}
		var route hook.Route
		origin, name := a.Sender()
		maxWait := r.maxWait(origin, name)
		if r.now().Before(a.At.Add(maxWait)) && r.rec.Workspace.HasRouter(string(origin), name) {
			if time.Since(began) > routingTime {
				continue
			}
			var err error
			if route, err = RunRouter(ctx, r.host, r.rec, *a); ctx.Err() != nil {
				break
			} else if err != nil {
				a.Detail = "the router failed: " + plain.Line(err.Error(), 400)
			}
		}
		applyRoute(route, maxWait, a, held[:i])
	}
	return r.rec.Write(func(tx record.Tx) {
		for i, a := range held {
			if a.Routed != before[i].Routed || a.Replaced != before[i].Replaced || !a.Due.Equal(before[i].Due) {
				tx.Revise(a)
			}
		}
	})
}

func (r *release) maxWait(origin record.Origin, name string) time.Duration {
	if origin == record.Hook {
		return r.hook(name).MaxWait
	}
	def, err := definition.Load(r.rec.Workspace.Path(workspace.Definition))
	if err != nil {
		return 0
	}
	return def.Jobs.MaxWait
}

// applyRoute applies a router's decision. Whatever the router says, no message waits longer than maxWait after it arrived.
func applyRoute(route hook.Route, maxWait time.Duration, a *record.Arrival, earlier []record.Arrival) {
	a.Routed, a.Summary, a.Batch, a.Due = true, route.Summary, route.Batch, a.At.Add(min(route.Wait, maxWait))
	var sameBatch []*record.Arrival
	for i, other := range earlier {
		if a.Batch == "" || other.Hook != a.Hook || other.Batch != a.Batch {
			continue
		}
		sameBatch = append(sameBatch, &earlier[i])
		latest := other.Due
		if route.Replaces {
			latest = other.At.Add(maxWait)
		}
		if latest.Before(a.Due) {
			a.Due = latest
		}
	}
	for _, mate := range sameBatch {
		mate.Due, mate.Capped, mate.Replaced = a.Due, false, mate.Replaced || route.Replaces
	}
}

// withoutCRLF runs a copy of the script $0 with its CRs removed. The kernel would take a CR as part of the interpreter's
// name.
const withoutCRLF = `test -x "$0" || exec "$0"; copy=$(mktemp) && sed 's/\r$//' "$0" >"$copy" && chmod +x "$copy" && exec "$copy" "$@"`

// hasCRLF reports whether a file is a script whose first line ends with CRLF.
func hasCRLF(ws workspace.Workspace, path string) bool {
	text, _ := textfile.ReadIn(ws.Dir, path, maxRouterScript)
	first, _, _ := bytes.Cut(text, []byte("\n"))
	return bytes.HasPrefix(first, []byte("#!")) && bytes.HasSuffix(first, []byte("\r"))
}

// RunRouter runs the router, confined and read-only. With an error it returns the zero route, which delivers at once.
func RunRouter(ctx context.Context, host *spore.Host, rec *record.Record, a record.Arrival) (hook.Route, error) {
	ws := rec.Workspace
	payload, err := textfile.ReadIn(ws.Dir, a.Files[0].Path, 2*hook.LargestBody)
	if err != nil {
		return hook.Route{}, err
	}
	origin, name := a.Sender()
	argv := []string{ws.Path(workspace.RouterPath(string(origin), name)), string(origin), a.Event, a.Ref}
	if origin == record.Hook {
		argv = append(argv, ws.Path(a.Files[1].Path))
	}
	if hasCRLF(ws, workspace.RouterPath(string(origin), name)) {
		argv = append(sandbox.Shell(withoutCRLF), argv...)
	}
	stdout, stderr := &runner.Capture{Limit: maxRouterOutput}, &runner.Capture{Limit: maxRouterOutput}
	exit, err := runner.RunCommand(ctx, rec, host.Config, runner.Command{
		Kind: "router", Name: a.Hook, Wall: hook.RouterWall, Stdin: bytes.NewReader(payload), Stdout: stdout, Stderr: stderr,
		Argv: argv,
	})
	switch {
	case err != nil:
		return hook.Route{}, err
	case exit.Limit != "":
		return hook.Route{}, fmt.Errorf("it was stopped: %s", exit.Limit)
	case exit.Code != 0:
		return hook.Route{}, fmt.Errorf("exit %d: %s", exit.Code, plain.Tail(string(stderr.Kept), 300))
	case stdout.Cut:
		return hook.Route{}, fmt.Errorf("it printed over %d bytes", maxRouterOutput)
	}
	route, err := hook.ParseRoute(stdout.Kept)
	if route.Ask {
		return askPrecursor(ctx, host, rec, a, payload)
	}
	return route, err
}
