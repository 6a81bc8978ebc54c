package workspace

import (
	"os"
	"slices"
	"strings"
)

// The entries of a workspace that works in a project.
const (
	// Changes holds the content of the files that the spore has changed.
	Changes = "changes.d"
	// Quarantine holds the files that the spore made and the host would have run.
	Quarantine = "quarantine"
	// LeadFile names the spore that this one is a thread of.
	LeadFile = "lead"
	// ThreadFile holds what an editor has chosen for a thread.
	ThreadFile = "thread.json"
)

// Own reports whether a name is one that spore gives to an entry of a workspace.
func Own(entry string) bool {
	return Hidden(entry) || slices.Contains([]string{Calls, Data, Home, Precursors, Quarantine, "schedules", "plugins", "skills"}, entry)
}

// Lead returns the spore that this one is a thread of, or else this one.
func (w Workspace) Lead() Workspace {
	name, err := os.ReadFile(w.Path(LeadFile))
	if err != nil {
		return w
	}
	lead, err := Find(w.Home, strings.TrimSpace(string(name)))
	if err != nil {
		return w
	}
	return lead
}
