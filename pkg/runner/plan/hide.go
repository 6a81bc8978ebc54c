package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
)

// checkHide refuses an entry that is written as a path, and leads to nothing within a grant.
func (p *planner) checkHide(entries []string) error {
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	for _, entry := range entries {
		written := strings.TrimPrefix(entry, "!")
		path := filepath.Clean(hostdir.Expand(written))
		first, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
		if slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return written[0] != '~' && exists(filepath.Join(dir.Root, first)) }) {
			continue
		}
		if !filepath.IsAbs(path) {
			if rest != "" && slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return dir.Name == first }) {
				return fault.New(fault.BadGrant, "hide has %q, but a pattern is relative to each lent directory, so it must not begin with the directory's name", entry).Hint("write /%s", rest)
			}
			continue
		}
		within := false
		for dir := filepath.Dir(path); dir != "/" && !within; dir = filepath.Dir(dir) {
			within = slices.ContainsFunc(p.Lent, func(lent LentDir) bool { return sandbox.Within(hostdir.Real(dir), lent.Root) })
		}
		// A pattern such as /tmp/cache may also mean the top of a grant, so only a path that the host has is refused.
		if !within && (written[0] == '~' || rest != "" && exists(path) || strings.Count(path, "/") > 2 && exists(filepath.Dir(path))) {
			return fault.New(fault.BadGrant, "hide has %q, which is not within any lent directory", entry).Hint("correct the path, or remove the entry")
		}
	}
	return nil
}
