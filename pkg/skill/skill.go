// Package skill finds folders in the Agent Skills format: a SKILL.md that opens with a name and a description in YAML.
//
// An agent or a project's author may have written any of it, so every read is bounded and stays beneath a directory.
package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/plain"
	"github.com/spore/spore/pkg/textfile"
)

// File makes a folder a skill.
const File = "SKILL.md"

// The limits of the format, in characters.
const (
	maxName        = 64
	maxDescription = 1024
)

const (
	// maxHead is how much of a file is read.
	maxHead = 16 << 10
	// maxFolders is how many entries a place may have.
	maxFolders = 500
)

// Skill is what an agent is told before it reads the file.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Path        string `json:"path"`
	// Problem is why it cannot be offered.
	Problem string `json:"problem,omitempty"`
}

// Place is a directory of skills, Dir, in a tree that no link may lead out of.
type Place struct{ Tree, Dir string }

// Find lists the skills of each place in turn, by folder. Of two with one name, the first stands.
// hidden says which real paths the agent may not read.
func Find(places []Place, hidden func(path string) bool) (skills []Skill) {
	named := map[string]bool{}
	for _, place := range places {
		for _, found := range place.list(hidden) {
			if !named[found.Name] {
				skills, named[found.Name] = append(skills, found), found.Problem == ""
			}
		}
	}
	return skills
}

func (p Place) list(hidden func(string) bool) (skills []Skill) {
	where := filepath.Join(p.Tree, p.Dir)
	if _, err := os.Lstat(where); err != nil {
		return nil
	}
	root, err := os.OpenRoot(p.Tree)
	if err != nil {
		return []Skill{{Path: where, Problem: explain(err)}}
	}
	defer root.Close()
	dir, err := open(root, p.Dir, syscall.O_DIRECTORY, hidden)
	if err != nil {
		return unlessAbsent(Skill{Path: where}, err)
	}
	defer dir.Close()
	folders, _ := dir.Readdirnames(maxFolders + 1)
	if len(folders) > maxFolders {
		return []Skill{{Path: where, Problem: fmt.Sprintf("it has more than %d entries", maxFolders)}}
	}
	slices.Sort(folders)
	for _, folder := range folders {
		found := Skill{Name: plain.Line(folder, maxName), Path: filepath.Join(where, folder, File)}
		if err := found.read(root, filepath.Join(p.Dir, folder, File), hidden); err != nil {
			skills = append(skills, unlessAbsent(found, err)...)
		} else {
			skills = append(skills, found)
		}
	}
	return skills
}

func unlessAbsent(s Skill, err error) []Skill {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	s.Problem = explain(err)
	return []Skill{s}
}

func explain(err error) string {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return plain.Line(err.Error(), 200)
}

// open takes a hidden file for an absent one. It judges the file that it got, wherever links have led.
func open(root *os.Root, name string, flags int, hidden func(string) bool) (*os.File, error) {
	file, err := root.OpenFile(name, textfile.ReadFlags|flags, 0)
	if err != nil {
		return nil, err
	}
	if path, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(file.Fd()))); err != nil || hidden(path) {
		_ = file.Close()
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	return file, nil
}

func (s *Skill) read(root *os.Root, name string, hidden func(string) bool) error {
	file, err := open(root, name, 0, hidden)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	head, err := io.ReadAll(io.LimitReader(textfile.Decode(file), maxHead))
	if err != nil {
		return err
	}
	return s.parse(string(head))
}

// parse reads the frontmatter. A skill with no name keeps its folder's.
func (s *Skill) parse(head string) error {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(head), "\n")
	isFence := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	first := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if first < 0 || !isFence(lines[first]) {
		return errors.New("it does not open with a --- line")
	}
	length := slices.IndexFunc(lines[first+1:], isFence)
	if length < 0 {
		return fmt.Errorf("no --- line closes its frontmatter within %d KB", maxHead>>10)
	}
	lines[first], lines = "", lines[:first+1+length] // errors keep the file's line numbers
	quoteDescription(lines)
	fields, err := readFields(strings.Join(lines, "\n"))
	if err != nil {
		return fault.New(fault.Usage, "%s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if s.Description = plain.Line(fields["description"], maxDescription); s.Description == "" {
		return errors.New("its frontmatter has no description")
	}
	s.Name = cmp.Or(plain.Line(fields["name"], maxName), s.Name)
	return nil
}

// readFields picks the two from the syntax tree. Decoding compares every pair of keys, and keeps a complaint
// for each that is equal: gigabytes, for one small file.
func readFields(text string) (map[string]string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, err
	}
	fields := map[string]string{}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		key, value := pair[0], cmp.Or(pair[1].Alias, pair[1])
		switch _, twice := fields[key.Value]; {
		case key.Value != "name" && key.Value != "description":
		case twice:
			return nil, fmt.Errorf("line %d: it has a second %s", key.Line, key.Value)
		case value.Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("line %d: its %s must be text; put it in quotes", key.Line, key.Value)
		case value.ShortTag() != "!!null":
			fields[key.Value] = value.Value
		}
	}
	return fields, nil
}

// quoteDescription mends "description: Use when: ...". That is not YAML, but people write it, and it has one meaning.
func quoteDescription(lines []string) {
	const key = "description: "
	first := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, key) })
	if first < 0 {
		return
	}
	end := first + 1
	for end < len(lines) && strings.HasPrefix(lines[end], " ") {
		end++
	}
	text := strings.TrimSpace(strings.Join(lines[first:end], " ")[len(key):])
	if strings.Contains(text, ": ") && !strings.ContainsAny(text[:1], `"'|>[{`) {
		clear(lines[first:end])
		lines[first] = key + strconv.QuoteToGraphic(text)
	}
}
