package snapshot

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/change"
)

// Diff writes a change as git would. A directory has no diff. Anything that git apply could not use becomes a comment, which it
// skips.
func (s Store) Diff(c change.Change) (string, error) {
	if c.Summary != "" {
		return fmt.Sprintf("# %s: %s\n", quote(c.Path+"/"), c.Summary), nil
	}
	text, err := s.patch(c)
	if strings.Contains(c.Abs(), "/.git/") && text != "" {
		text = "# " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n# ") + "\n"
	}
	if c.RunsUnasked {
		text = fmt.Sprintf("# %s: this machine runs it automatically, so read it first\n", quote(c.Path)) + text
	}
	return text, err
}

func (s Store) patch(c change.Change) (string, error) {
	before, after := c.Before, c.After
	if before.IsDir() {
		before = change.State{}
	}
	if after.IsDir() {
		after = change.State{}
	}
	if before.Exists() && after.Exists() && before.IsLink() != after.IsLink() {
		deletion, err := s.patch(c.Between(before, change.State{}))
		if err != nil {
			return "", err
		}
		addition, err := s.patch(c.Between(change.State{}, after))
		return deletion + addition, err
	}
	from, to := quote("a/"+c.Path), quote("b/"+c.Path)
	text := fmt.Sprintf("diff --git %s %s\n", from, to)
	switch {
	case c.IsDir():
		return "", nil
	case !before.Exists():
		from, text = "/dev/null", text+fmt.Sprintf("new file mode %o\n", gitMode(after))
	case !after.Exists():
		to, text = "/dev/null", text+fmt.Sprintf("deleted file mode %o\n", gitMode(before))
	case before.Mode != after.Mode:
		text += fmt.Sprintf("old mode %o\nnew mode %o\n", before.Mode, after.Mode)
	}
	old, hasOld := s.Side(c, before, MaxText)
	current, hasCurrent := s.Side(c, after, MaxText)
	switch {
	case before.Exists() && after.Exists() && s.sameContent(before, after):
		return text, nil
	case before.Expired && !hasOld || after.Expired && !hasCurrent:
		return text + fmt.Sprintf("Files %s and %s differ, and their saved copies have expired\n", from, to), nil
	case max(before.Size, after.Size) > MaxText:
		return text + fmt.Sprintf("Large files %s and %s differ: %d bytes, and then %d\n", from, to, before.Size, after.Size), nil
	case !hasOld && before.Kept():
		return "", s.check(before)
	case !hasCurrent && after.Kept():
		return "", s.check(after)
	case !hasOld || !hasCurrent:
		return text + fmt.Sprintf("Files %s and %s differ, and no copies were saved\n", from, to), nil
	case bytes.Equal(old, current):
		return text, nil
	case isBinary(old) || isBinary(current):
		return text + fmt.Sprintf("Binary files %s and %s differ\n", from, to), nil
	}
	_, hunks, _ := bytes.Cut(diff.Diff(from, old, to, current), []byte("\n"))
	return text + string(hunks), nil
}

func gitMode(s change.State) uint32 {
	if s.IsLink() {
		return unix.S_IFLNK
	}
	return s.Mode
}

// quote quotes a name as git does, if patch would otherwise misread it.
func quote(name string) string {
	if !strings.Contains(name, " ") && strconv.Quote(name) == `"`+name+`"` {
		return name
	}
	quoted := []byte{'"'}
	for _, b := range []byte(name) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + `"`
}
