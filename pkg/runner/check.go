package runner

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/spens"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

// checkedPlan is a plan that has passed the checks that planning leaves out.
type checkedPlan struct {
	request plan.Request
	plan    *plan.Plan
	schema  *inspection.Schema
}

// Check plans a turn as the runner would, and starts no sandbox. It lets a sender refuse a
// message that could only fail: for a broken definition, a missing key, a full disk or a kernel without Landlock.
func Check(ws workspace.Workspace, settings *config.Config, terms record.Terms) error {
	def, err := choice.Load(ws)
	if err == nil {
		_, err = checkTurn(ws, settings, def, terms)
	}
	return err
}

func checkTurn(ws workspace.Workspace, settings *config.Config, def *definition.Definition, terms record.Terms) (*checkedPlan, error) {
	terms.Mode = cmp.Or(terms.Mode, record.Mode(def.Mode))
	return check(context.Background(), plan.Request{Workspace: ws, Settings: settings, Definition: def, Terms: terms})
}

func check(ctx context.Context, request plan.Request) (*checkedPlan, error) {
	p, err := plan.Make(request)
	if err != nil {
		return nil, err
	}
	if err := sandbox.CheckKernel(plan.Confinement(request.Settings, request.Terms.Unsafe)); err != nil {
		return nil, err
	}
	checked := &checkedPlan{request: request, plan: p}
	if checked.schema, err = schemaFor(ctx, request); err == nil && !p.NoSandbox {
		err = checkDisk(request.Settings, p.Dir)
	}
	if err != nil {
		return nil, err
	}
	return checked, nil
}

// makePlan gives the run its plan. It reuses an earlier plan, which may be nil, if that was made from the same request.
func (r *run) makePlan(earlier *checkedPlan) (err error) {
	if r.ended() {
		return nil
	}
	checked, request := earlier, r.planRequest()
	if earlier == nil || !reflect.DeepEqual(earlier.request, request) {
		if checked, err = check(r.ctx, request); err != nil {
			return err
		}
	}
	r.adopt(checked)
	return nil
}

func (r *run) planRequest() plan.Request {
	request := plan.Request{Workspace: r.turn.ws, Settings: r.turn.config, Definition: r.def, Terms: r.turn.terms}
	if r.parent != nil {
		request.Cell = &plan.Cell{Parent: r.parent.plan, Dir: r.dir}
	}
	if r.command != nil {
		request.Command = &plan.Command{Writes: r.command.Writes, Job: r.command.job != nil}
	}
	return request
}

// adopt takes over the plan's policy and prompt, so a plan serves one run only.
func (r *run) adopt(checked *checkedPlan) {
	r.planned, r.plan, r.schema = checked.request, checked.plan, checked.schema
	r.def, r.policy, r.system = r.plan.Def, r.plan.Policy, r.plan.System
}

// askForTrust asks the user to approve the project's .spens.config.json, if someone is there to answer. If the user does, it plans
// again.
func (r *run) askForTrust() error {
	file := r.plan.Untrusted
	switch {
	case file == nil:
	case !r.turn.modeChosen():
		r.emit(event.Refusal{What: spens.Name, Why: "it grants nothing until you approve it with spore trust"})
	case r.approve(0, file.Leave, "use "+file.Path+", which asks for:\n"+strings.Join(file.Grants(), "\n")) == nil:
		request := r.planned
		request.Approved = file.Leave
		checked, err := check(r.ctx, request)
		if err != nil {
			return err
		}
		r.adopt(checked)
	}
	return nil
}
