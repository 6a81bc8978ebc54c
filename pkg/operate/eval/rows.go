package eval

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch/input"
	"github.com/spore/spore/pkg/record/workspace"
)

// These are limits because the rows, and a result for each run, are kept in memory.
const (
	maxRuns      = 200_000
	maxSetsBytes = 256 << 20
)

// Row is one task, and how to tell that it was done. spore-eval(7) describes each field as a column.
type Row struct {
	// These are only labels, so changing them does not run the row again.
	ID, Group, About string `json:"-"`

	Prompt, Reply, Schema string
	Scheduled             bool
	// Files maps a path in the workspace to its text. Tree is a directory to copy into data/, and treeSum is a hash of its
	// content.
	Files   map[string]string
	Tree    string `json:"-"`
	treeSum string
	Setup   string
	// Fields replace those of the definition. Each value is a string or a list of them.
	Fields map[string]words

	Expected, Check string
	Contains        words
	// ExpectedColumn names the column that Expected came from. If the answer is an object, its field of that name is
	// compared.
	ExpectedColumn string
}

// words is a JSON list of strings or numbers, or just one of those.
type words []string

func (w *words) UnmarshalJSON(text []byte) error {
	var list []json.RawMessage
	if json.Unmarshal(text, &list) != nil {
		list = []json.RawMessage{text}
	}
	*w = words{}
	for _, item := range list {
		word := string(item)
		if item[0] == '{' || item[0] == '[' || word == "null" {
			return fault.New(fault.Usage, "%.40s is neither text nor a number", word)
		}
		_ = json.Unmarshal(item, &word) // a number stays as it was written
		*w = append(*w, word)
	}
	return nil
}

// Columns says which columns have the task and its answer.
type Columns struct {
	// ID takes the place of the column "id".
	ID string
	// Shown is what the model is given. The default is "prompt".
	Shown []string
	// Expected replaces the column "expected". When it is set, the only other columns with a special meaning are "id" and
	// "group".
	Expected string
}

// Set is the rows of one file.
type Set struct {
	Rows []Row
	// Unused names the columns that are ignored, in case one is a misspelt check.
	Unused []string
}

// ReadSet reads and checks all the rows of a CSV or JSONL file. A directory that a row names is relative to the file.
func ReadSet(path string, columns Columns) (set Set, err error) {
	if len(columns.Shown) == 0 {
		columns.Shown = []string{"prompt"}
	}
	expected := strings.ToLower(cmp.Or(columns.Expected, "expected"))
	for _, name := range columns.Shown {
		if slices.Contains([]string{expected, "expected", "contains", "check"}, strings.ToLower(name)) {
			return set, fault.New(fault.Usage, "the column %q is a check, so the model may not be given it", name).Hint("leave it out of --columns")
		}
	}
	file, err := input.Open(path)
	if err != nil {
		return set, err
	}
	defer file.Close()
	ids, unused, size := map[string]bool{}, map[string]bool{}, 0
	for item, err := range file.Rows(input.Columns{ID: columns.ID, Shown: columns.Shown}) {
		if err != nil {
			return set, err
		}
		row := Row{ID: item.ID, Prompt: item.Text}
		for _, field := range item.Fields {
			name := strings.ToLower(field.Name)
			if size += len(field.Value); field.Value == "" || field.IsJSON && field.Value == "null" || strings.EqualFold(name, cmp.Or(columns.ID, "id")) ||
				slices.ContainsFunc(columns.Shown, func(shown string) bool { return strings.EqualFold(shown, name) }) {
				continue
			}
			if name == expected {
				row.Expected, row.ExpectedColumn = field.Value, field.Name
			} else if columns.Expected != "" && name != "group" {
				unused[field.Name] = true // in labelled data, a column that happens to be called "check" must not be run
			} else if known, err := row.set(name, field, filepath.Dir(path)); err != nil {
				return set, fault.New(fault.Usage, "%s: row %.80s: %s: %w", path, row.ID, name, err)
			} else if !known {
				unused[field.Name] = true
			}
		}
		switch {
		case ids[row.ID]:
			return set, fault.New(fault.Usage, "%s: two rows have the id %.80q", path, row.ID).Hint("give each its own")
		case strings.TrimSpace(row.Prompt) == "":
			return set, fault.New(fault.Usage, "%s: row %.80s has an empty prompt", path, row.ID)
		case strings.TrimSpace(row.Expected+row.Check) == "" && len(row.Contains) == 0:
			return set, fault.New(fault.Usage, "%s: row %.80s has no check", path, row.ID).Hint("fill in the column %s", cmp.Or(columns.Expected, "expected, contains or check"))
		case size > maxSetsBytes || len(ids) == maxRuns:
			return set, fault.New(fault.Usage, "%s has more than %d rows or %dMB", path, maxRuns, maxSetsBytes>>20).Hint("take a sample of it")
		}
		ids[row.ID], set.Rows = true, append(set.Rows, row)
	}
	if len(set.Rows) == 0 {
		return set, fault.New(fault.Usage, "%s has no rows", path).Hint("a CSV file's first row names its columns")
	}
	set.Unused = slices.Sorted(maps.Keys(unused))
	return set, nil
}

func (r *Row) set(name string, field input.Field, dir string) (known bool, err error) {
	texts := map[string]*string{"group": &r.Group, "about": &r.About, "reply": &r.Reply, "schema": &r.Schema, "setup": &r.Setup, "check": &r.Check}
	// A cell of a spreadsheet may hold JSON too.
	value := strings.TrimSpace(field.Value)
	switch {
	case texts[name] != nil:
		*texts[name] = field.Value
	case name == "scheduled":
		err = json.Unmarshal([]byte(strings.ToLower(value)), &r.Scheduled)
	case name == "fields":
		err = json.Unmarshal([]byte(value), &r.Fields)
	case name == "contains":
		if r.Contains = (words{value}); field.IsJSON || strings.HasPrefix(value, "[") && json.Valid([]byte(value)) {
			err = json.Unmarshal([]byte(value), &r.Contains)
		}
		if slices.ContainsFunc(r.Contains, func(word string) bool { return strings.TrimSpace(word) == "" }) {
			err = fault.New(fault.Usage, "every answer contains an empty text")
		}
	case name == "files" && (field.IsJSON || strings.HasPrefix(value, "{")):
		if json.Unmarshal([]byte(value), &r.Files) != nil {
			return true, fault.New(fault.Usage, `it must name a directory, or be like {"data/a.txt": "text"}`)
		}
		for path := range r.Files {
			if top, _, _ := strings.Cut(filepath.Clean(path), "/"); !filepath.IsLocal(path) || workspace.Hidden(top) || top == workspace.Definition {
				return true, fault.New(fault.Usage, "%.80q is outside the workspace, or is a file of spore's own", path)
			}
		}
	case name == "files":
		if r.Tree = value; !filepath.IsAbs(value) {
			r.Tree = filepath.Join(dir, value)
		}
	default:
		return false, nil
	}
	return true, err
}

// Select returns the rows that have these ids or are in these groups, or all of them for no names.
func (s Set) Select(names []string) ([]Row, error) {
	var known []string
	for _, row := range s.Rows {
		known = append(known, row.Group, row.ID)
	}
	slices.Sort(known)
	known = slices.DeleteFunc(slices.Compact(known), func(name string) bool { return name == "" })
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fault.New(fault.Usage, "no task or group named %.80q", name).Hint("%.300s", suggest.Hint(name, known))
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Rows), func(row Row) bool {
		return len(names) > 0 && !slices.Contains(names, row.ID) && !slices.Contains(names, row.Group)
	}), nil
}

// needsWorkspace is false for a row that is only a question.
func (r Row) needsWorkspace() bool {
	return len(r.Files)+len(r.Fields) > 0 || r.Tree+r.Setup+r.Reply+r.Schema != "" || r.Scheduled
}
