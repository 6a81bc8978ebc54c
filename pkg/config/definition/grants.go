package definition

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// Here names the grant that commands start in.
const Here = "here"

// Fate says what happens to a turn's changes when it ends.
type Fate string

// The values of Fate.
const (
	Accept Fate = "accept"
	Reject Fate = "reject"
	Ask    Fate = "ask"
)

// Grant is a host directory that is lent under a name. Its Path is absolute, or starts with ~.
type Grant struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"`
}

// Grants is the part of a definition that lends host directories.
type Grants struct {
	Reads  []Grant  `json:"reads,omitempty"`
	Writes []Grant  `json:"writes,omitempty"`
	Hide   []string `json:"hide,omitempty"`
	// Changes is empty for Accept.
	Changes Fate        `json:"changes,omitempty"`
	Keep    KeptContent `json:"keep"`
	// NoCaches hides the user's package caches from the project's commands.
	NoCaches bool `json:"noCaches,omitempty"`
}

// DefaultKeep is the default limit on the disk space for saved copies.
const DefaultKeep = 10 * units.GB

// KeptContent limits the copies that are saved so that changes can be undone.
type KeptContent struct {
	Bytes int64 `json:"bytes"`
	// AllowUnkept lets a command destroy a file of which no copy can be saved.
	AllowUnkept bool `json:"allowUnkept,omitempty"`
}

func allowsUnkept(word string) (bool, error) {
	word, err := frontmatter.OneOf[string]("refuse", "allow")(word)
	return word == "allow", err
}

// All is the writes, and then the reads.
func (g Grants) All() []Grant { return slices.Concat(g.Writes, g.Reads) }

// HasProject reports whether one of the grants is named Here.
func (g Grants) HasProject() bool {
	return slices.ContainsFunc(g.All(), func(lent Grant) bool { return lent.Name == Here })
}

func hasOwnCaches(word string) (bool, error) {
	word, err := frontmatter.OneOf[string]("shared", "own")(word)
	return word == "own", err
}

func (d *Definition) grantFields() []field {
	g := &d.Grants
	return []field{
		{key: "reads", example: "[docs=/srv/docs]", in: inSpore, set: frontmatter.Each(&g.Reads, grant), check: g.distinct},
		{key: "reads", example: "[here]", in: inPrecursor, set: frontmatter.Each(&g.Reads, grantOrName), check: g.distinct},
		{key: "writes", example: "[here=~/src/app]", in: inSpore, set: frontmatter.Each(&g.Writes, grant), check: g.distinct},
		{key: "hide", example: "[secrets/, *.sqlite]", in: inBoth, set: frontmatter.Each(&g.Hide, hidePattern)},
		{key: "changes", example: "ask", in: inSpore, set: frontmatter.One(&g.Changes, frontmatter.OneOf[Fate]("accept", "reject", "ask"))},
		{key: "keep", example: "10GB", in: inSpore, set: frontmatter.One(&g.Keep.Bytes, units.ParseSize)},
		{key: "caches", example: "own", in: inSpore, set: frontmatter.One(&g.NoCaches, hasOwnCaches)},
		{key: "unkept", example: "allow", in: inSpore, set: frontmatter.One(&g.Keep.AllowUnkept, allowsUnkept)},
	}
}

func grantOrName(item string) (Grant, error) {
	if names.Check(item) == nil {
		return Grant{Name: item}, nil
	}
	return grant(item)
}

func grant(item string) (Grant, error) {
	name, path, _ := strings.Cut(item, "=")
	g := Grant{strings.TrimSpace(name), strings.TrimSpace(path)}
	switch {
	case names.Check(g.Name) != nil || g.Path == "":
		return g, fmt.Errorf("%.200q is not NAME=PATH, where a name is a letter and then letters, digits, - or _", item)
	case !filepath.IsAbs(g.Path) && g.Path != "~" && !strings.HasPrefix(g.Path, "~/"):
		return g, fmt.Errorf("the path %.200q must start with / or ~/", g.Path)
	case workspace.Own(g.Name):
		return g, fault.New(fault.BadDefinition, "a workspace has a %s of its own", g.Name).Hint("give the grant another name")
	}
	g.Path = filepath.Clean(g.Path)
	return g, nil
}

func (g *Grants) distinct() error {
	seen := map[string]bool{}
	for _, lent := range g.All() {
		if seen[lent.Name] {
			return fmt.Errorf("two grants are named %s", lent.Name)
		}
		seen[lent.Name] = true
	}
	return nil
}

// Within returns a sub-agent's grants. It gets those of its spore's grants that it names, read-only, with every file hidden
// that either of them hides. It cannot name a subdirectory, because its spore could replace that with a link.
func (g Grants) Within(spore Grants) (Grants, error) {
	narrowed := Grants{Hide: slices.Clone(spore.Hide)}
	for _, pattern := range g.Hide {
		if !strings.HasPrefix(pattern, "!") {
			narrowed.Hide = append(narrowed.Hide, pattern)
		}
	}
	given := spore.All()
	for _, wanted := range g.Reads {
		at := slices.IndexFunc(given, func(lent Grant) bool {
			return lent.Path == wanted.Path || wanted.Path == "" && lent.Name == wanted.Name
		})
		if at < 0 {
			return Grants{}, fault.New(fault.Denied, "the precursor reads %s, which is not one of its spore's grants", strings.TrimSuffix(wanted.Name+"="+wanted.Path, "=")).
				Hint("list only the name of a grant that the spore has")
		}
		narrowed.Reads = append(narrowed.Reads, Grant{wanted.Name, given[at].Path})
	}
	return narrowed, nil
}
