package runner

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/inspect/skill"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/plan"
)

const (
	skillsDir = "skills"
	// maxSkillTokens bounds the list, as does a quarter of the context.
	maxSkillTokens = 8000
)

// listSkills prepares the list as a note. In the system prompt, each change would cost the provider's cache of the whole conversation.
func (r *run) listSkills() {
	if list := describeSkills(r.skills(), min(maxSkillTokens, r.contextLimit()/4)); list != "" {
		sum := sha256.Sum256([]byte(list))
		r.pending.skills, r.pending.skillsDigest = list, hex.EncodeToString(sum[:8])
	}
}

// addSkills gives the list when it has changed, or the last one has left the context.
func (r *run) addSkills(in *input) {
	told := &r.talk.state.Skills
	if told.EntryNo < r.talk.state.First {
		*told = record.Told{}
	}
	if told.Digest != r.pending.skillsDigest {
		list := newNote(cmp.Or(r.pending.skills, "The skills listed earlier are gone."))
		list.listsSkills = true
		in.prepend(list)
	}
}

// recordSkillsListed notes that the latest entry is the list.
func (r *run) recordSkillsListed(tx record.Tx) {
	r.talk.state.Skills = record.Told{Digest: r.pending.skillsDigest, EntryNo: r.talk.outline[len(r.talk.outline)-1].No}
	stored := tx.Context(r.CellNo) // a third-party agent's run holds none of the rest
	stored.Skills = r.talk.state.Skills
	tx.SetContext(r.CellNo, stored)
}

// skills looks in the project first, and last among the agent's own.
func (r *run) skills() []skill.Skill {
	var places []skill.Place
	if here := r.lent.here; here != nil {
		places = []skill.Place{{Tree: here.Root, Dir: ".agents/skills"}, {Tree: here.Root, Dir: ".claude/skills"}}
	}
	places = append(places, skill.Place{Tree: r.dir, Dir: skillsDir}, skill.Place{Tree: filepath.Join(r.dir, workspace.Data), Dir: skillsDir})
	return skill.Find(places, r.hides)
}

func describeSkills(skills []skill.Skill, room int64) string {
	if len(skills) == 0 {
		return ""
	}
	lines := []string{"Your skills are now these. When a task fits one, read its file first; the paths in that start at its folder. The quoted words are their authors'."}
	for i, s := range skills {
		line := fmt.Sprintf("- %q at %q: %q", s.Name, s.Path, s.Description)
		if s.Problem != "" {
			line = fmt.Sprintf("- %q cannot be listed: %q", s.Path, s.Problem)
		}
		if room -= message.Tokens(line); room < 0 {
			lines = append(lines, fmt.Sprintf("There is no room for %d more, from %q on.", len(skills)-i, s.Path))
			break
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// Skills finds what a turn of the spore would, and starts nothing.
func Skills(ws workspace.Workspace, settings *config.Config) ([]skill.Skill, error) {
	def, err := definition.Load(ws.Path(workspace.Definition))
	if err != nil {
		return nil, err
	}
	dirs, err := plan.Lent(ws, settings, def)
	if err != nil {
		return nil, err
	}
	r := &run{dir: ws.Dir, lent: guard(dirs, plan.Confinement(settings, false))}
	return r.skills(), nil
}
