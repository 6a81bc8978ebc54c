package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/protocol/inspection"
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

// searchSkills starts the search for skills, which runs while the sandbox is built.
func (r *run) searchSkills() {
	places, hidden := skillPlaces(r.dir, r.plan.Lent), slices.Clone(r.policy.Hide)
	r.pending.findSkills = sync.OnceValues(func() ([]inspection.Skill, error) { return findSkills(r.ctx, places, hidden, r.unsafe()) })
	if len(places) > 0 {
		go r.pending.findSkills() //nolint:errcheck // listSkills gets the result
	}
}

// listSkills prepares the list as a note. It is not in the system prompt, since each change there would invalidate the provider's
// cache of the whole conversation.
func (r *run) listSkills() error {
	skills, err := r.pending.findSkills()
	if list := describeSkills(skills, min(maxSkillTokens, r.contextLimit()/4)); list != "" {
		r.pending.skills, r.pending.skillsDigest = list, shortDigest(list)
	}
	return err
}

// addSkills adds the list to the input if it has changed, or if the last list has been removed from the context.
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

// skillPlaces lists the directories of skills that exist: the project's first, and the agent's own last.
func skillPlaces(dir string, lent []plan.LentDir) (places []inspection.SkillPlace) {
	if root := projectRoot(lent); root != "" {
		places = []inspection.SkillPlace{{Tree: root, Dir: ".agents/skills"}, {Tree: root, Dir: ".claude/skills"}}
	}
	places = append(places, inspection.SkillPlace{Tree: dir, Dir: skillsDir}, inspection.SkillPlace{Tree: filepath.Join(dir, workspace.Data), Dir: skillsDir})
	return slices.DeleteFunc(places, func(place inspection.SkillPlace) bool {
		_, err := os.Lstat(filepath.Join(place.Tree, place.Dir))
		return err != nil
	})
}

func findSkills(ctx context.Context, places []inspection.SkillPlace, hidden []string, unsafe bool) ([]inspection.Skill, error) {
	if len(places) == 0 {
		return nil, nil
	}
	return inspection.FindSkills.Once(ctx, inspection.SkillsJob, unsafe, inspection.SkillSearch{Places: places, Hidden: hidden})
}

func describeSkills(skills []inspection.Skill, room int64) string {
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

// Skills returns the skills that a turn of the spore would find, and starts no turn.
func Skills(ws workspace.Workspace, settings *config.Config) ([]inspection.Skill, error) {
	def, err := definition.Load(ws.Path(workspace.Definition))
	if err != nil {
		return nil, err
	}
	dirs, err := plan.Lent(ws, settings, def)
	if err != nil {
		return nil, err
	}
	return findSkills(context.Background(), skillPlaces(ws.Shared().Dir, dirs), nil, true)
}
