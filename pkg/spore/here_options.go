package spore

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record/workspace"
)

// conversationWith returns the project's spore if its definition matches the options. Otherwise it returns a conversation that
// uses them.
func (h *Host) conversationWith(project Project, options HereOptions) (Project, error) {
	lead, def, err := lookup.Definition(h.Config, project.Name)
	if err != nil {
		return project, err
	}
	fields := map[string]string{"agent": options.Agent, "environment": options.Environment, "effort": options.Effort, "temperature": options.Temperature}
	if options.Model != "" {
		if fields["model"], err = scaffold.CheckModel(h.Config, options.Model); err != nil {
			return project, err
		}
	}
	maps.DeleteFunc(fields, func(key, value string) bool {
		return value == "" || value == frontmatter.Written("", []byte(def.Text), key) || key == "agent" && value == cmp.Or(def.Agent, definition.OwnAgent)
	})
	if len(fields) == 0 {
		return project, nil
	}
	if err := scaffold.CheckGuest(h.Config, fields["agent"], fields["environment"]); err != nil {
		return project, err
	}
	var values []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		values = append(values, fields[key])
	}
	chosen := choice.Choices{Model: fields["model"], Fields: map[string]string{}, Fixed: fields}
	if delete(fields, "model"); options.Model == "" && fields["agent"] != "" {
		chosen.Model = scaffold.ModelForAgent(h.Config, fields["agent"], project.Dir, def.Model)
	}
	name := workspace.ConversationName(strings.Join(values, "_"))
	ws, err := scaffold.StartConversation(lead, name, chosen)
	if project.Made = err == nil; fault.Is(err, fault.Exists) {
		if ws, err = lead.Conversation(name); err == nil { // its settings may have been changed since
			err = choice.Refresh(ws, func(choices *choice.Choices) {
				choices.Model = cmp.Or(chosen.Model, choices.Model)
				maps.Copy(choices.Fixed, chosen.Fixed)
			})
		}
	}
	if err != nil {
		return Project{}, err
	}
	if project.Name = ws.Name; project.Made {
		project.NotReady = scaffold.Describe(h.Config, ws, cmp.Or(chosen.Model, def.Model), false).NotReady
	}
	return project, nil
}
