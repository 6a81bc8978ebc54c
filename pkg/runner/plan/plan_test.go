package plan_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

// request is for a spore with the given fields, in a home of its own. Empty files stand in for spore's programs.
func request(t *testing.T, fields string) plan.Request {
	t.Helper()
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("OPENAI_API_KEY", "dummy")
	for _, program := range strings.Fields("spore spore-kit spore-agent spore-spawn") {
		if err := os.WriteFile(filepath.Join(bin, program), nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	settings, err := config.Load()
	if err != nil {
		t.Fatal(err)
	}
	def, err := definition.Parse("spore.cmk", []byte("---\nname: a\nmodel: openai/m\nrounds: [1, 2]\ncost: [1, 2]\nwall: [1m, 2m]\n"+fields+"\n---\nWork.\n"))
	if err != nil {
		t.Fatal(err)
	}
	ws := workspace.Workspace{Name: "a", Dir: t.TempDir()}
	if err := os.WriteFile(ws.Path(workspace.SettingFile), []byte("{}"), 0o644); err != nil {
		t.Fatal(err)
	}
	return plan.Request{Workspace: ws, Settings: settings, Definition: def}
}

func mustMake(t *testing.T, request plan.Request) *plan.Plan {
	t.Helper()
	p, err := plan.Make(request)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestPlanningWritesNothingAndRepeats(t *testing.T) {
	asked := request(t, "tools: [exec, wsexec]\njobs: [1, 1m]\nschedules: [1, 1h]")
	first := mustMake(t, asked)
	if made, _ := os.ReadDir(asked.Workspace.Dir); len(made) != 1 {
		t.Errorf("besides its settings the workspace has %v", made)
	}
	if !slices.Contains(first.Policy.Grants, sandbox.Grant{Path: asked.Workspace.Path(workspace.Data), Access: sandbox.Writable}) {
		t.Errorf("data/ is not among %+v", first.Policy.Grants)
	}
	if err := asked.Workspace.Prepare(); err != nil {
		t.Fatal(err)
	}
	if second := mustMake(t, asked); !reflect.DeepEqual(first, second) {
		t.Errorf("first %+v, and then %+v", first, second)
	}
}

func TestWhatEachKindOfRunMayDo(t *testing.T) {
	asked := request(t, "tools: [exec, wsexec]\njobs: [1, 1m]")
	turn := mustMake(t, asked)
	cell, job := asked, asked
	cell.Cell, job.Command = &plan.Cell{Parent: turn, Dir: asked.Workspace.Path("data", "part")}, &plan.Command{Job: true}
	for kind, pair := range map[string][2]plan.Abilities{
		"turn": {turn.Can, {SQL: true, Jobs: true, Spawn: true, Skills: true, LibraryList: true}},
		"cell": {mustMake(t, cell).Can, {}},
		"job":  {mustMake(t, job).Can, {SQL: true, Say: true}},
	} {
		if pair[0] != pair[1] {
			t.Errorf("a %s can %+v, want %+v", kind, pair[0], pair[1])
		}
	}
}
