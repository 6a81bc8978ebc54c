package tui

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

const maxRemembered = 200

func lastOpenedPath(host *spore.Host) string {
	return filepath.Join(host.Config.StateDir, "last-opened")
}

// lastOpened returns the last opened conversation of each spore, the latest first.
func lastOpened(host *spore.Host) []string {
	text, _ := os.ReadFile(lastOpenedPath(host))
	return strings.Fields(string(text))
}

func rememberOpened(host *spore.Host, name string) error {
	others := slices.DeleteFunc(lastOpened(host), func(other string) bool { return sporeOf(other) == sporeOf(name) })
	text := strings.Join(append([]string{name}, others[:min(len(others), maxRemembered)]...), "\n") + "\n"
	return errors.Join(os.MkdirAll(host.Config.StateDir, 0o700), atomicfile.Replace(lastOpenedPath(host), []byte(text), 0o600))
}

// lastConversation returns the conversation of a spore that was last on a screen. A name that includes a conversation is returned
// unchanged.
func lastConversation(host *spore.Host, name string) string {
	for _, opened := range lastOpened(host) {
		if sporeOf(opened) != name {
			continue
		}
		if _, err := host.Workspace(opened); err == nil {
			return opened
		}
	}
	return name
}

func choose(host *spore.Host, options Options) (string, error) {
	if options.Spore != "" {
		ws, err := host.Workspace(options.Spore)
		if err == nil && options.Continue {
			return lastConversation(host, ws.Name), nil
		}
		return ws.Name, err
	}
	for _, name := range append([]string{"."}, lastOpened(host)...) {
		if ws, err := host.Workspace(sporeOf(name)); err == nil {
			return lastConversation(host, ws.Name), nil
		}
	}
	all, err := byActivity(host)
	if err != nil {
		return "", err
	}
	if len(all) == 0 {
		return "", fault.New(fault.NotFound, "there is no spore to open").Hint("spore define NAME or spore here makes one")
	}
	return all[0].Name, nil
}

func byActivity(host *spore.Host) ([]spore.Status, error) {
	all, err := host.List(spore.ListOptions{})
	slices.SortStableFunc(all, func(a, b spore.Status) int { return b.ActiveAt().Compare(a.ActiveAt()) })
	return all, err
}
