package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/inspect/skill"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	skillsDir = "skills"
	// maxSkillTokens bounds the list, as does a quarter of the context.
	maxSkillTokens = 8000
)

// withSkills lists a spore's skills in a note, when they have changed or the last list has left the context.
// In the system prompt, each change would cost the provider's cache of the whole conversation.
func withSkills(r *run) error {
	if r.parent != nil || !r.def.RunsCommands() && !slices.Contains(r.def.Tools, toolspec.Read) {
		return nil
	}
	var list, digest string
	r.onReady = append(r.onReady, func() error {
		if list = describeSkills(r.skills(), min(maxSkillTokens, r.contextLimit()/4)); list != "" {
			sum := sha256.Sum256([]byte(list))
			digest = hex.EncodeToString(sum[:8])
		}
		return nil
	})
	listen := r.listen
	r.listen = func() (heard, error) {
		news, err := listen()
		if err != nil || r.talk == nil {
			return news, err
		}
		told := &r.talk.state.Skills
		if told.EntryNo < r.talk.state.First {
			*told = record.Told{}
		}
		if told.Digest == digest {
			return news, nil
		}
		text := list
		if text == "" {
			text = "The skills listed earlier are gone."
		}
		news.said = slices.Insert(news.said, 0, speech{record.NoteEntry, note(text)})
		at, commit := len(r.talk.outline), news.commit
		news.commit = func(tx record.Tx) {
			*told = record.Told{Digest: digest, EntryNo: r.talk.outline[at].No}
			stored := tx.Context(r.Thread) // a third-party agent's run holds none of the rest
			stored.Skills = *told
			if tx.SetContext(r.Thread, stored); commit != nil {
				commit(tx)
			}
		}
		return news, nil
	}
	return nil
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
	r := newRun(&turn{ws: ws, config: settings, mode: Confinement(settings, false)}, nil, record.Run{}, def, ws.Dir)
	defer r.cancel()
	if err := withGrants(r); err != nil {
		return nil, err
	}
	return r.skills(), nil
}
