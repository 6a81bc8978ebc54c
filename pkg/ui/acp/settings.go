package acp

import (
	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/acp/editor"
)

func (s *session) modes() *sdk.SessionModeState {
	return &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(s.Mode), AvailableModes: []sdk.SessionMode{
		{Id: sdk.SessionModeId(spore.ReadOnly), Name: "Read only", Description: new("Nothing can be written.")},
		{Id: sdk.SessionModeId(spore.AskFirst), Name: "Ask before writing", Description: new("Each edit, and each command that can write, waits for you.")},
		{Id: sdk.SessionModeId(spore.WriteMode), Name: "Write", Description: new("Changes are made at once, and /undo undoes them.")},
	}}
}

// settings returns the session's options. It leaves out the model while the definition is broken, and a prompt then says
// why.
func (s *session) settings(host *spore.Host) []sdk.SessionConfigOption {
	selector := func(id, name, current string, choices sdk.SessionConfigSelectOptionsUngrouped) sdk.SessionConfigOption {
		return sdk.SessionConfigOption{Select: &sdk.SessionConfigOptionSelect{
			Type: "select", Id: sdk.SessionConfigId(id), Name: name, Category: new(sdk.SessionConfigOptionCategory(id)),
			CurrentValue: sdk.SessionConfigValueId(current), Options: sdk.SessionConfigSelectOptions{Ungrouped: &choices},
		}}
	}
	var modes, models sdk.SessionConfigSelectOptionsUngrouped
	for _, mode := range s.modes().AvailableModes {
		modes = append(modes, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(mode.Id), Name: mode.Name, Description: mode.Description})
	}
	all := []sdk.SessionConfigOption{selector("mode", "Mode", string(s.Mode), modes)}
	offered, err := lookup.ModelsOffered(host.Config, s.Name)
	if err != nil {
		return all
	}
	for _, model := range append([]string{offered.Model}, offered.Models...) {
		models = append(models, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(model), Name: model})
	}
	all = append(all, selector("model", "Model", offered.Model, models))
	current, levels := lookup.Efforts(host.Config, s.Name)
	if len(levels) == 0 {
		return all
	}
	var efforts sdk.SessionConfigSelectOptionsUngrouped
	for _, level := range levels {
		efforts = append(efforts, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(level), Name: level})
	}
	effort := selector("effort", "Effort", current, efforts)
	effort.Select.Category = new(sdk.SessionConfigOptionCategory("thought_level"))
	return append(all, effort)
}

// change applies one setting. A running turn keeps what it began with, and the user is told so.
func (s *server) change(id sdk.SessionId, setting, value string) (*session, *spore.Host, error) {
	open, err := s.session(id)
	if err != nil {
		return nil, nil, err
	}
	host, err := spore.Open()
	if err != nil {
		return nil, nil, err
	}
	switch setting {
	case "mode":
		if err = editor.SetSessionMode(host, open.Name, spore.Mode(value)); err == nil {
			open.Mode = spore.Mode(value)
		}
	case "model":
		err = editor.SetSessionModel(host, open.Name, value)
	case "effort":
		err = host.SetEffort(open.Name, value)
	default:
		err = fault.New(fault.Usage, "there is no option %.80q", setting).Hint("there are mode, model and effort")
	}
	if err == nil && len(open.running()) > 0 {
		open.update(sdk.UpdateAgentMessageText("\n\nThe new " + setting + " applies from your next message. To end the running turn, stop it.\n\n"))
	}
	return open, host, err
}

func (s *server) setMode(r request, params sdk.SetSessionModeRequest) error {
	open, host, err := s.change(params.SessionId, "mode", string(params.ModeId))
	if err != nil {
		return err
	}
	r.answer(struct{}{}, nil)
	open.update(sdk.SessionUpdate{ConfigOptionUpdate: &sdk.SessionConfigOptionUpdate{ConfigOptions: open.settings(host)}})
	return nil
}

func (s *server) setOption(r request, params sdk.SetSessionConfigOptionRequest) error {
	chosen := params.ValueId
	if chosen == nil {
		return fault.New(fault.Usage, "an option's value is one of its choices")
	}
	open, host, err := s.change(chosen.SessionId, string(chosen.ConfigId), string(chosen.Value))
	if err != nil {
		return err
	}
	r.answer(sdk.SetSessionConfigOptionResponse{ConfigOptions: open.settings(host)}, nil)
	if chosen.ConfigId == "mode" {
		open.update(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: sdk.SessionModeId(open.Mode)}})
	}
	return nil
}
