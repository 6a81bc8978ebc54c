package tui

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/git-pkgs/gitignore"
	"github.com/sahilm/fuzzy"

	"github.com/spore/spore/pkg/base/plain"
)

const (
	maxListedFiles = 200_000
	maxIgnoreBytes = 1 << 20
	maxOffered     = 50
)

// A mention is @PATH, or @"PATH" if it has spaces.
var (
	mention      = regexp.MustCompile(`(?:^|[\s(])@(?:"([^"\n]+)"|([^\s"]+))`)
	mentionBegun = regexp.MustCompile(`(?:^|[\s(])(@(?:"[^"]*|[^\s"]*))$`)
)

func mentionOf(path string) string {
	if strings.ContainsFunc(path, unicode.IsSpace) {
		return `@"` + path + `"`
	}
	return "@" + path
}

func mentionedIn(text string) (paths []string) {
	for _, match := range mention.FindAllStringSubmatch(text, -1) {
		paths = append(paths, match[1]+match[2])
	}
	return paths
}

// markPasted records the mentions in a text that the user did not type.
func (s *screen) markPasted(text string) {
	for _, path := range mentionedIn(text) {
		s.pastedMentions[path] = true
	}
}

// markTyped records that the user has just typed the mention before the cursor.
func (s *screen) markTyped() {
	before := s.input.beforeCursor()
	if paths := mentionedIn(before); paths != nil && strings.HasSuffix(before, mentionOf(paths[len(paths)-1])) {
		delete(s.pastedMentions, paths[len(paths)-1])
	}
}

// completion offers files for the mention that is being typed.
type completion struct {
	// typed is that mention up to the cursor, or empty. closed is set once Esc has closed its menu.
	typed  string
	closed bool
	// files are the directory's files, listed when the mention began.
	files, offered []string
}

// filesListed is a message with the files beneath a directory.
type filesListed struct {
	dir   string
	files []string
}

// followMention updates the offered files as the line changes.
func (s *screen) followMention() (cmd tea.Cmd) {
	typed, c := "", &s.completion
	if match := mentionBegun.FindStringSubmatch(s.input.beforeCursor()); match != nil && s.input.back == 0 && s.dir != "" && !isCommand(s.input.area.Value()) {
		typed = match[1]
	}
	if typed == c.typed {
		return nil
	}
	if c.typed == "" {
		dir := s.dir
		c.closed, cmd = false, func() tea.Msg { return filesListed{dir, listFiles(s.ctx, dir)} }
	}
	c.typed = typed
	s.offerFiles()
	return cmd
}

// listFiles lists the files beneath dir, except those that git ignores. A directory's name ends in a slash.
func listFiles(ctx context.Context, dir string) (files []string) {
	// What cannot be read is not offered, and can still be typed.
	_ = gitignore.Walk(dir, func(path string, entry fs.DirEntry) error {
		if len(files) == maxListedFiles {
			return fs.SkipAll
		}
		files = appendTypable(files, path, entry)
		return ctx.Err()
	}, gitignore.MaxIgnoreFileSize(maxIgnoreBytes))
	return files
}

func appendTypable(files []string, path string, entry fs.DirEntry) []string {
	if plain.Text(path) != path || strings.ContainsAny(path, "\"\n\t") {
		return files
	}
	if entry.IsDir() {
		path += "/"
	}
	return append(files, path)
}

func (s *screen) offerFiles() {
	c := &s.completion
	if c.offered = nil; c.typed == "" {
		return
	}
	query := strings.TrimPrefix(strings.TrimPrefix(c.typed[1:], `"`), "./")
	files := c.files
	if s.local && (filepath.IsAbs(query) || strings.HasPrefix(query, "~/") || strings.HasPrefix(query, "../")) {
		parent, _ := filepath.Split(query)
		entries, _ := os.ReadDir(s.resolve(parent))
		files = nil
		for _, entry := range entries {
			files = appendTypable(files, parent+entry.Name(), entry)
		}
	}
	if query == "" {
		c.offered = files[:min(len(files), maxOffered)]
		return
	}
	for _, match := range fuzzy.Find(query, files) {
		if match.Str == query {
			if !strings.HasSuffix(query, "/") { // it is complete, so Enter sends it
				c.offered = nil
				return
			}
		} else if len(c.offered) < maxOffered {
			c.offered = append(c.offered, match.Str)
		}
	}
}

// resolve makes a path that the user has typed absolute.
func (s *screen) resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.dir, path)
}

func (s *screen) completing() bool { return len(s.completion.offered) > 0 && !s.completion.closed }

func (s *screen) fileMenu() (items []item) {
	for _, path := range s.completion.offered {
		items = append(items, item{label: path, choose: func() tea.Cmd {
			text := mentionOf(path) + " "
			if strings.HasSuffix(path, "/") { // leave the mention open, so that the user can go on into the directory
				text = strings.TrimSuffix(mentionOf(path), `"`)
			}
			delete(s.pastedMentions, path)
			s.input.replaceBeforeCursor(s.completion.typed, text)
			return nil
		}})
	}
	return items
}
