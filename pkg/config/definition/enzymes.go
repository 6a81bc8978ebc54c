package definition

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
)

// MaxEnzymeFiles is how many files a precursor may lend, its programs included.
const MaxEnzymeFiles = 64

// Enzyme is a program that a sub-agent can run and cannot read.
type Enzyme struct {
	Name string `json:"name"`
	// Path is the program, and With the files that it reads. Both are relative to the spore's workspace.
	Path string   `json:"path"`
	With []string `json:"with,omitempty"`
}

// enzymeFields needs the document, since each enzyme brings a key of its own.
func (d *Definition) enzymeFields(document *frontmatter.Document) []field {
	with := map[string]*[]string{}
	fields := []field{{key: "enzymes", example: "[grade=data/bin/grade]", in: inPrecursor, set: d.setEnzymes, check: func() error {
		for i, enzyme := range d.Enzymes {
			d.Enzymes[i].With = *with[enzyme.Name]
		}
		return d.checkEnzymes()
	}}}
	written, _ := document.Field("enzymes")
	for _, item := range written.Values[:min(len(written.Values), MaxEnzymeFiles)] {
		name, _, _ := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		with[name] = new([]string)
		fields = append(fields, field{key: name + ".with", example: "[data/key.csv]", in: inPrecursor, set: frontmatter.Each(with[name], lentPath)})
	}
	return fields
}

func (d *Definition) setEnzymes(items []string) error {
	if len(items) > MaxEnzymeFiles {
		return fmt.Errorf("%d enzymes are past the limit of %d", len(items), MaxEnzymeFiles)
	}
	for _, item := range items {
		name, path, _ := strings.Cut(item, "=")
		name, path = strings.TrimSpace(name), strings.TrimSpace(path)
		if _, err := alias(name); err != nil || name == "" || path == "" {
			return fmt.Errorf("%.80q is not name=path", item)
		}
		if slices.ContainsFunc(d.Enzymes, func(e Enzyme) bool { return e.Name == name }) {
			return fmt.Errorf("%.80q is there twice", name)
		}
		path, err := lentPath(path)
		if err != nil {
			return err
		}
		d.Enzymes = append(d.Enzymes, Enzyme{Name: name, Path: path})
	}
	return nil
}

func lentPath(path string) (string, error) {
	if !filepath.IsLocal(path) {
		return "", fmt.Errorf("%.80q is not a path within the workspace", path)
	}
	return filepath.Clean(path), nil
}

// checkEnzymes also replaces the markers of each enzyme's block with words for the model.
func (d *Definition) checkEnzymes() error {
	if len(d.Enzymes) > 0 && !d.RunsCommands() {
		return errors.New("they need exec or wsexec in tools")
	}
	lines, files := strings.Split(d.Body, "\n"), 0
	for _, enzyme := range d.Enzymes {
		opens := slices.IndexFunc(lines, func(line string) bool { return strings.Join(strings.Fields(line), " ") == ":::enzyme "+enzyme.Name })
		length := slices.IndexFunc(lines[opens+1:], func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), ":::") })
		if opens < 0 || length < 0 || strings.TrimSpace(lines[opens+1+length]) != ":::" {
			return fmt.Errorf("the body must say how to use %s, between a :::enzyme %[1]s line and a ::: line", enzyme.Name)
		}
		lines[opens], lines[opens+1+length] = `You can run "$SPORE_ENZYME" `+enzyme.Name+" [ARGUMENT...]:", ""
		files += 1 + len(enzyme.With)
	}
	if files > MaxEnzymeFiles {
		return fmt.Errorf("%d files are past the limit of %d", files, MaxEnzymeFiles)
	}
	d.Body = strings.TrimSpace(strings.Join(lines, "\n"))
	return nil
}
