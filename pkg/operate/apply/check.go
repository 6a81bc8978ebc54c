package apply

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/action"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/destination"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/operate/secrecy"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record/workspace"
)

// check collects every mistake in the folder. References are checked against the machine as it will be after the plan.
func (p *Plan) check() {
	definitions, schedules := map[string]*definition.Definition{}, map[string][]schedule.File{}
	for _, within := range inOrder(p.wanted) {
		t, text := parse(within), p.wanted[within].text
		switch def := definitions[t.spore]; {
		case t.kind == addressEntry:
			p.checkAddress(t.name, text)
		case t.kind == hookEntry:
			p.checkHook(t.name, text)
		case t.kind == actionFile:
			_, err := action.Parse(p.shown(within), text)
			p.mistake(err)
		case t.kind == definitionFile:
			definitions[t.spore] = p.checkDefinition(t.spore, text)
		case !p.has(definitionPath(t.spore)):
			p.mistake(fault.New(fault.Usage, "%s has no %s beside it", p.shown(within), p.shown(definitionPath(t.spore))).Hint(layout))
		case t.kind == workspaceFile:
			p.checkFile(within, def)
		default:
			if s := p.checkSchedule(within); s != nil {
				schedules[t.spore] = append(schedules[t.spore], schedule.File{Name: t.name, Schedule: s, Changed: time.Now()})
			}
		}
	}
	for _, spore := range inOrder(schedules) {
		if def := definitions[spore]; def != nil {
			p.checkScheduleLimits(spore, def, schedules[spore])
		}
	}
}

// checkDefinition parses a definition, and fills in its name and model if they are missing. It returns nil for a mistake.
func (p *Plan) checkDefinition(spore string, text []byte) *definition.Definition {
	within, cfg := definitionPath(spore), p.host.Config
	shown := p.shown(within)
	if written, err := definition.ParseTemplate(shown, text); err == nil && written.Name != "" && written.Name != spore {
		p.mistake(fault.New(fault.BadDefinition, "%s: its name is %s, and its folder's is %s", shown, written.Name, spore).Hint("make them agree, or remove the name line"))
	}
	current, _, _ := p.placeOf(within).read()
	text, err := scaffold.Complete(cfg, spore, scaffold.Options{Definition: text, DefinitionName: shown}, current)
	var def *definition.Definition
	if err == nil {
		def, err = definition.Parse(shown, text)
	}
	if p.mistake(err); err != nil {
		return nil
	}
	p.wanted[within] = content{text: text}
	for _, name := range def.Actions {
		if !p.willExist(actionPath(name)) {
			p.mistake(fault.New(fault.NotFound, "%s: there would be no action named %s", shown, name).Hint("add %s", p.shown(actionPath(name))))
		}
	}
	for _, name := range namedFiles(def) {
		if file := path.Join(path.Dir(within), name); !p.willExist(file) {
			p.mistake(fault.New(fault.NotFound, "%s names %s, which the spore would not have", shown, name).Hint("add %s", p.shown(file)))
		}
	}
	// An unknown provider is a mistake only if it is new to an existing spore, so that a typo cannot break a spore that
	// works. A new machine, or one that only checks the folder, may not have its providers yet.
	for _, model := range def.AllModels() {
		if _, err := cfg.Route(model, ""); fault.Is(err, fault.UnknownProvider) && len(current) > 0 && !bytes.Contains(current, []byte(model)) {
			why := fault.From(err, fault.Usage)
			p.mistake(fault.New(why.Type, "%s: %s", shown, why.Message).Hint("%s", why.Next))
		}
	}
	if _, err := cfg.Route(def.Model, p.shown(path.Dir(within))); err != nil && !strings.HasPrefix(def.Model, "script/") {
		p.note(fault.From(err, fault.Usage))
	}
	return def
}

// namedFiles are the schema and the scripts that a definition names within its workspace.
func namedFiles(def *definition.Definition) (files []string) {
	files = []string{def.Schema}
	for _, model := range def.AllModels() {
		if file, scripted := strings.CutPrefix(model, "script/"); scripted {
			files = append(files, file)
		}
	}
	for i, file := range files {
		files[i] = path.Clean(file)
	}
	return slices.DeleteFunc(files, func(file string) bool {
		return file == "." || path.IsAbs(file) || strings.HasPrefix(file, "~") || strings.HasPrefix(file, "..")
	})
}

func (p *Plan) checkFile(within string, def *definition.Definition) {
	name, text, shown := parse(within).name, p.wanted[within].text, p.shown(within)
	var err error
	switch top, _, nested := strings.Cut(name, "/"); {
	case top == workspace.Precursors && path.Ext(name) == ".cmk":
		_, err = definition.ParsePrecursor(shown, text)
	case def != nil && name == path.Clean(def.Schema) && !sporangium.Runtime(top):
		_, err = inspection.Compile(context.Background(), shown, text)
	case def == nil, nested && (top == workspace.Precursors || top == workspace.Data):
	case sporangium.Runtime(top) || !slices.Contains(namedFiles(def), name):
		err = fault.New(fault.Usage, "%s would not be applied", shown).
			Hint("a spore's folder holds spore.cmk, the schema that it names, schedules/, precursors/ and data/")
	}
	p.mistake(err)
}

// checkSchedule parses a schedule. It returns nil for a mistake, or for a schedule that is left out.
func (p *Plan) checkSchedule(within string) *schedule.Schedule {
	text, shown := p.wanted[within].text, p.shown(within)
	s, err := schedule.Parse(shown, text)
	if err == nil && int64(len(text)) > schedule.MaxSize {
		err = fault.New(fault.TooLarge, "%s is past the limit of %d bytes", shown, schedule.MaxSize)
	}
	if err == nil && s.If != "" {
		err = clock.CheckGate(shown, s.If)
	}
	if p.mistake(err); err != nil {
		return nil
	}
	p.checkAddresses(within, parse(within).spore, slices.Concat(s.All(), s.Ping))
	// A one-time schedule stays in the folder after it has run. It must not stop a new machine from being set up.
	if present, _, _ := p.placeOf(within).read(); s.Next(time.Now()).IsZero() && string(present) != string(text) {
		p.note(fault.New(fault.BadSchedule, "the time of %s has passed, so it is left out", shown).Hint("give it a future time, or delete it"))
		delete(p.wanted, within)
		return nil
	}
	return s
}

// checkScheduleLimits checks the folder's schedules, together with the spore's other ones, against the definition's schedules field.
func (p *Plan) checkScheduleLimits(spore string, def *definition.Definition, files []schedule.File) {
	wanted := len(files)
	if ws, err := lookup.Workspace(p.host.Config, spore); err == nil {
		present, _ := schedule.ReadDir(ws.Dir)
		files = append(files, slices.DeleteFunc(present, func(f schedule.File) bool {
			return f.Problem != nil || p.has(schedulePath(spore, f.Name)) || !p.willExist(schedulePath(spore, f.Name))
		})...)
	}
	schedule.Terms(def.ScheduleTerms(p.host.Config.Contain)).Judge(files, func(schedule.File) bool { return true })
	for _, f := range files[:wanted] {
		if f.Problem != nil {
			p.mistake(fault.New(f.Problem.Type, "%s: %s", p.shown(schedulePath(spore, f.Name)), f.Problem.Message).Hint("%s", f.Problem.Next))
		}
	}
}

func (p *Plan) checkAddresses(within, spore string, addresses []string) {
	for _, to := range addresses {
		switch secrets := secrecy.InURL(to); {
		case len(secrets) > 0 && len(p.secrets.In([]byte(to))) == 0: // refuseSecrets has reported the other secrets
			p.mistake(fault.New(fault.Denied, "%s: the URL of %s holds a secret", p.shown(within), address.Show(to)).
				Hint("give it a name in addresses.json, and replace the secret if it has been committed"))
		case !address.IsName(to):
			if unbound := destination.Check(p.host.Config, spore, address.Route{To: address.List{to}}); unbound != nil {
				p.note(fault.New(unbound.Type, "%s cannot report yet: %s", p.shown(within), unbound.Message).Hint("%s", unbound.Next))
			}
		case !p.willExist(entryPath(config.AddressesFile, to)):
			p.mistake(fault.New(fault.NotFound, "%s: there would be no address named %s", p.shown(within), to).Hint("add it to %s", p.shown(config.AddressesFile)))
		}
	}
}

// singleEntryFile builds a JSON file that has only one entry, so that the entry can be checked. Each variable gets a dummy value,
// because the check may run on a machine without the secrets.
func (p *Plan) singleEntryFile(file, name string, entry []byte) config.ServerFile {
	single := config.ServerFile{Path: p.shown(file), Text: []byte(`{"` + name + `": ` + string(entry) + "}"), Stored: map[string]string{}}
	for _, variable := range single.Variables() {
		if single.Stored[variable] = "https://stand-in.invalid/stand-in"; p.host.Config.Env(variable) == "" {
			p.note(fault.New(fault.MissingKey, "%s needs %s, which is not set on this machine", entryPath(file, name), variable).
				Hint("add a line %s=VALUE to %s", variable, p.host.Config.EnvironmentPath()))
		}
	}
	return single
}

func (p *Plan) checkAddress(name string, entry []byte) {
	_, err := p.singleEntryFile(config.AddressesFile, name, entry).Address(name)
	p.mistake(err)
}

func (p *Plan) checkHook(name string, entry []byte) {
	hooks, err := hook.Parse(p.singleEntryFile(config.HooksFile, name, entry))
	p.mistake(err)
	within := entryPath(config.HooksFile, name)
	for _, k := range hooks {
		if k.Problem != nil {
			p.mistake(k.Problem)
			continue
		}
		for _, spore := range k.Spores {
			if !p.willExist(definitionPath(spore)) {
				p.mistake(fault.New(fault.UnknownSpore, "%s: there would be no spore named %s", p.shown(within), spore).Hint("add %s", p.shown(definitionPath(spore))))
			}
		}
		p.checkAddresses(within, k.Spores[0], k.Route.All())
	}
}
