// Package webhook adds, removes and tries webhooks, and stores what arrives. Package hook defines their format.
package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/destination"
	"github.com/spore/spore/pkg/operate/dispatch"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
)

// Find returns the hook with this name.
func Find(host *spore.Host, name string) (hook.Hook, error) {
	hooks, err := hook.Load(host.ServerFile)
	k, found := hook.Find(hooks, name)
	if err == nil && !found {
		err = fault.New(fault.NotFound, "no hook named %.80q", name).Hint("spore hook ls lists them")
	}
	return k, err
}

// NewSecret makes a token or a secret of 260 random bits.
func NewSecret() string { return rand.Text() + rand.Text() }

// Add writes a new entry of hooks.json. Unless secret is empty, it stores secret in the variable that the entry names.
func Add(host *spore.Host, name string, entry map[string]any, secret string) (added hook.Hook, err error) {
	if err := names.Check(name); err != nil {
		return added, err
	}
	err = host.Config.EditServerFile(config.HooksFile, []string{name}, entry, func(before, after config.ServerFile) error {
		others, _ := hook.Parse(before)
		if _, taken := hook.Find(others, name); taken {
			return fault.New(fault.Exists, "there is a hook named %s", name).Hint("edit it in %s, or spore hook rm %s", before.Path, name)
		}
		hooks, err := hook.Parse(after)
		if added, _ = hook.Find(hooks, name); err != nil || added.Problem != nil {
			return cmp.Or[error](err, added.Problem)
		}
		for _, spore := range added.Spores {
			ws, err := host.Workspace(spore)
			if err != nil {
				return err
			}
			if unbound := destination.Check(host.Config, ws.Name, added.Route); unbound != nil {
				return unbound
			}
		}
		if secret != "" && slices.ContainsFunc(others, func(k hook.Hook) bool { return k.Verify.Variable == added.Verify.Variable }) {
			return fault.New(fault.Exists, "another hook has its secret in %s", added.Verify.Variable).Hint("choose another name")
		}
		_, err = added.Verify.Secret(func(variable string) string { return cmp.Or(secret, host.Config.Env(variable)) })
		return err
	})
	if err == nil && secret != "" {
		if err = host.Config.SetEnv(added.Verify.Variable, secret); err != nil {
			_, _ = Remove(host, name)
		}
	}
	return added, err
}

// Remove takes a hook out of hooks.json, with the secret that was made for it. It returns how many requests are still
// waiting. Those still reach the spore, because their senders were told that they had been accepted.
func Remove(host *spore.Host, name string) (held int64, err error) {
	k, err := Find(host, name)
	if err == nil {
		err = host.Config.EditServerFile(config.HooksFile, []string{name}, nil, func(_, _ config.ServerFile) error { return nil })
	}
	if err != nil {
		return 0, err
	}
	_, held, _ = Log(host, k, 0) // a spore that cannot be read is no reason to keep the hook
	return held, host.Config.DropSecret("hook", name)
}

// LogEntry is an arrival at one of a hook's spores.
type LogEntry struct {
	Spore string `json:"spore"`
	record.Arrival
	// Work is the work item that the request became part of. It is nil while the request waits.
	Work *record.Work `json:"work,omitempty"`
}

// Fate is the state of the entry's work or, if it has none, its outcome.
func (e LogEntry) Fate() string {
	if e.Work != nil {
		return string(e.Work.State)
	}
	return string(e.Outcome)
}

// Log returns the last requests to a hook, oldest first, and how many are waiting. A spore that no longer exists is left
// out.
func Log(host *spore.Host, k hook.Hook, last int) (entries []LogEntry, held int64, err error) {
	if last < 0 {
		return nil, 0, fault.New(fault.Usage, "a count of requests cannot be negative")
	}
	for _, name := range k.Spores {
		err := lookup.Read(host.Config, name, func(tx record.Tx) {
			held += tx.CountHeld(k.Name)
			for _, a := range slices.Backward(tx.Arrivals(k.Name, last)) {
				entry := LogEntry{Spore: name, Arrival: a}
				if a.WorkNo != 0 {
					entry.Work = new(tx.Work(a.WorkNo))
				}
				entries = append(entries, entry)
			}
		})
		if err != nil && !fault.Is(err, fault.UnknownSpore) {
			return nil, 0, err
		}
	}
	slices.SortStableFunc(entries, func(a, b LogEntry) int { return a.LastAt.Compare(b.LastAt) })
	return entries[max(0, len(entries)-last):], held, nil
}

// Trial is what one spore would do with a request.
type Trial struct {
	Spore string `json:"spore"`
	// Filtered, if set, is why the filter rejected the request.
	Filtered string `json:"filtered,omitempty"`
	// Route is nil if there is no router.
	Route       *hook.Route `json:"route,omitempty"`
	RouterError string      `json:"routerError,omitempty"`
	// Receipt is set if it was really sent.
	Receipt Receipt `json:"receipt,omitempty"`
}

// Try signs a request as the hook's sender would, and runs the filter and the routers on it. With send, the request then
// goes to the spores without the routers' delay.
func Try(ctx context.Context, host *spore.Host, k hook.Hook, request hook.Request, event string, send bool) ([]Trial, error) {
	if k.Problem != nil {
		return nil, k.Problem
	}
	secret, err := k.Verify.Secret(host.Config.Env)
	if err != nil {
		return nil, err
	}
	k.Verify.Sign(&request, event, secret, time.Now())
	delivery, err := k.Open(request, secret, time.Now())
	trials := make([]Trial, len(k.Spores))
	for i := 0; err == nil && i < len(trials); i++ {
		trial := &trials[i]
		if trial.Spore, trial.Filtered = k.Spores[i], delivery.Filtered; trial.Filtered != "" {
			continue
		}
		if err = tryRouter(ctx, host, k, delivery, trial); err != nil || !send {
			continue
		}
		arrival := record.Arrival{Routed: true, Summary: cmp.Or(trial.Route, &hook.Route{}).Summary}
		if trial.Receipt, err = receive(host, trial.Spore, k, delivery, arrival); err == nil {
			_, err = dispatch.Release(ctx, host, trial.Spore)
		}
	}
	return trials, err
}

func tryRouter(ctx context.Context, host *spore.Host, k hook.Hook, d hook.Delivery, trial *Trial) error {
	rec, err := lookup.Record(host.Config, trial.Spore)
	if err != nil {
		return err
	}
	defer rec.Close()
	if !rec.Workspace.HasRouter(string(record.Hook), k.Name) {
		return nil
	}
	stored, err := storeDelivery(host, rec, d)
	if err != nil {
		return err
	}
	defer stored.Discard()
	route, err := dispatch.RunRouter(ctx, host, rec, record.Arrival{Hook: k.Name, Event: d.Event, Ref: d.Ref, Files: stored.Files})
	if route.Wait, trial.Route = min(route.Wait, k.MaxWait), &route; err != nil {
		trial.RouterError = err.Error()
	}
	return nil
}
