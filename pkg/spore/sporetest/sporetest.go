// Package sporetest gives a test spores of its own.
package sporetest

import (
	"path/filepath"
	"testing"

	"github.com/spore/spore/pkg/spore"
)

// Host returns a Host with an empty configuration in a temporary home. The whole process uses that home until the test ends.
func Host(t *testing.T) *spore.Host {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "config"))
	t.Setenv("XDG_STATE_HOME", filepath.Join(home, "state"))
	host, err := spore.Open()
	if err != nil {
		t.Fatal(err)
	}
	return host
}
