package workspace

import "cmp"

// Account names the group that shares a definition's spendPerDay: a spore with its conversations, or the one-offs of one
// sporangium.
func (w Workspace) Account() string {
	if !w.IsOneOff() {
		return w.Lead().Name
	}
	settings, _ := w.Settings() // planning reports a file that cannot be read
	return "one-offs of " + cmp.Or(settings.Sporangium, "default")
}
