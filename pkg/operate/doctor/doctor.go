// Package doctor checks that this machine and its spores can run turns.
package doctor

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/budgets"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/spore"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts. Only Fail keeps a turn from running.
const (
	Pass Verdict = "ok"
	Warn Verdict = "warn"
	Fail Verdict = "fail"
)

// Finding is the result of one check.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Remedy  string  `json:"remedy,omitempty"`
}

// Diagnosis is the state of this machine and of its spores.
type Diagnosis struct {
	// OK means that no check failed.
	OK       bool           `json:"ok"`
	Findings []Finding      `json:"findings"`
	Sandbox  sandbox.Report `json:"sandbox"`
}

// Pass adds a check that passed.
func (d *Diagnosis) Pass(check, format string, args ...any) {
	d.Findings = append(d.Findings, Finding{Check: check, Verdict: Pass, Detail: fmt.Sprintf(format, args...)})
}

// Flag adds a warning or a failure, whose remedy is the problem's hint.
func (d *Diagnosis) Flag(check string, verdict Verdict, problem error) {
	typed := fault.From(problem, fault.Internal)
	d.Findings = append(d.Findings, Finding{Check: check, Verdict: verdict, Detail: typed.Message, Remedy: typed.Next})
	d.OK = d.OK && verdict != Fail
}

func problemf(format string, args ...any) *fault.Error {
	return fault.New(fault.Usage, format, args...)
}

// Run builds a real sandbox, and checks everything else that a turn needs. It calls no model. It takes no Host, because it
// must also report a configuration that does not load.
func Run(ctx context.Context) Diagnosis {
	host, err := spore.Open()
	if err == nil {
		return Check(ctx, host.Config)
	}
	var d Diagnosis
	d.Flag("config", Fail, err)
	d.checkSandbox(ctx, true, os.TempDir())
	return d
}

// Check is Run for a configuration that has been read.
func Check(ctx context.Context, cfg *config.Config) Diagnosis {
	d := Diagnosis{OK: true}
	d.checkConfig(cfg)
	d.checkSandbox(ctx, cfg.Contain, cfg.Home)
	d.checkDisk(cfg)
	d.checkSpores(cfg)
	d.checkOneOffs(cfg)
	return d
}

func (d *Diagnosis) checkConfig(c *config.Config) {
	d.Pass("config", "%s", c.Dir)
	if info, err := os.Stat(c.EnvironmentPath()); err == nil && info.Mode().Perm()&0o077 != 0 {
		d.Flag("keys", Warn, problemf("%s is open to other users", c.EnvironmentPath()).Hint("chmod 600 %s", c.EnvironmentPath()))
	}
	var limits []string
	if c.SpendPerDay > 0 {
		limits = append(limits, c.SpendPerDay.String()+" a day")
	}
	if c.SpendPerMonth > 0 {
		limits = append(limits, c.SpendPerMonth.String()+" a month")
	}
	if limits == nil {
		limits = []string{"each spore has its definition's limits; there is none for all of them together"}
	}
	d.Pass("spend", "%s", strings.Join(limits, ", "))
}

func (d *Diagnosis) checkSandbox(ctx context.Context, contain bool, home string) {
	for _, program := range []string{"spore-broker", "spore-agent", "spore-inspect", "spore-schema"} {
		if _, err := sibling.Path(program); err != nil {
			d.Flag("programs", Fail, err)
		}
	}
	mode, layers := sandbox.Contained, "namespaces, "
	if !contain {
		mode, layers = sandbox.Uncontained, "contain is off: no namespaces, only "
	}
	if d.Sandbox = sandbox.Probe(ctx, mode, home); d.Sandbox.Failure != nil {
		d.Flag("sandbox", Fail, d.Sandbox.Failure)
		return
	}
	d.Pass("sandbox", "%sLandlock ABI %d and seccomp", layers, d.Sandbox.Landlock)
	for _, gap := range d.Sandbox.Gaps {
		d.Flag("sandbox", Warn, problemf("%s", gap))
	}
	d.Pass("limits", "processes by %s; ram by %s", d.Sandbox.Processes, d.Sandbox.RAM)
}

func (d *Diagnosis) checkDisk(c *config.Config) {
	if err := writable(c.StateDir); err != nil {
		d.Flag("ledger", Fail, problemf("%w", err).Hint("fix its permissions, or set XDG_STATE_HOME"))
	} else if err := ledger.Check(ledger.At(c.StateDir, c.Ledger)); err != nil {
		d.Flag("ledger", Fail, err)
	} else if err := budgets.Refresh(c); err != nil {
		d.Flag("ledger", Fail, err)
	}
	free, err := workspace.FreeSpace(c.Home), writable(c.Home)
	switch shown := units.FormatSize(roundSize(free)); {
	case err != nil:
		d.Flag("home", Fail, problemf("%s cannot hold spores: %w", c.Home, err).Hint("spore config set home DIR"))
	case free == workspace.Unmeasured:
		d.Flag("home", Warn, problemf("the file system of %s reports no size, so spore cannot keep it from filling up", c.Home))
	case free < c.FreeFloor:
		d.Flag("home", Fail, problemf("%s has %s free, below the minimum of %s", c.Home, shown, units.FormatSize(c.FreeFloor)).
			Hint("free some space, or lower the minimum with spore config set freeFloor SIZE"))
	default:
		d.Pass("home", "%s, %s free; spore keeps %s free, and a file may be up to %s", c.Home, shown, units.FormatSize(c.FreeFloor), units.FormatSize(c.LargestFile))
	}
}

func roundSize(size int64) int64 {
	if size >= 10*units.GB {
		return size / units.GB * units.GB
	}
	return size / units.MB * units.MB
}

// writable reports whether dir can be written, or made.
func writable(dir string) error {
	switch err := unix.Access(dir+"/", unix.W_OK|unix.X_OK); {
	case os.IsNotExist(err) && dir != "/":
		return writable(filepath.Dir(dir))
	case err != nil:
		return fmt.Errorf("cannot write in %s: %w", dir, err)
	}
	return nil
}

// modelUse is one model, and who would call it.
type modelUse struct {
	users    []string
	notReady *fault.Error
	// needed is set if the model is some spore's model or fallback, and not just a choice that it offers.
	needed bool
}

func (d *Diagnosis) checkSpores(cfg *config.Config) {
	uses := map[string]*modelUse{}
	note := func(model, user, dir string, needed bool) (ready bool) {
		if uses[model] == nil {
			uses[model] = &modelUse{}
		}
		use := uses[model]
		use.users = append(use.users, user)
		if _, err := cfg.Route(model, dir); err != nil {
			use.notReady, use.needed = fault.From(err, fault.Usage), use.needed || needed
			return !needed
		}
		return true
	}
	switch model, err := scaffold.DefaultModel(cfg); {
	case fault.Is(err, fault.NoModel):
		d.Flag("model", Warn, err)
	case err != nil:
		d.Flag("sporangium", Fail, err)
	default:
		note(model, "new spores", cfg.Dir, false)
	}
	all, err := health.ReadAll(cfg.Home)
	if err != nil {
		d.Flag("spores", Fail, err)
	}
	var unlimited []string
	notReady := map[string]bool{}
	readWhole(all)
	for _, subject := range all {
		ws, defined := subject.Workspace, subject.Definition
		if subject.Damage != nil || ws.Shared() != ws || ws.IsOneOff() {
			continue
		}
		if defined.SpendPerDay == 0 && cfg.SpendPerDay == 0 && cfg.SpendPerMonth == 0 {
			unlimited = append(unlimited, ws.Name)
		}
		ready := true
		for _, model := range defined.AllModels() {
			ready = note(model, ws.Name, ws.Dir, model == defined.Model || slices.Contains(defined.Fallback, model)) && ready
		}
		notReady[ws.Name] = !ready
		d.checkNetwork(cfg, ws, defined)
		if scaffold.UpgradeDue(cfg, ws) {
			d.Flag("spore "+ws.Name, Warn, problemf("its reference.md is not the installed one").Hint("spore upgrade %s", ws.Name))
		}
	}
	d.addHealth(cfg, all, notReady)
	if unlimited != nil {
		d.Flag("spend", Warn, problemf("nothing limits a day's spending by %s", firstFew(unlimited)).
			Hint("add a line such as spendPerDay: 10 with spore edit, or limit all spores with spore config set spendPerDay DOLLARS"))
	}
	for _, model := range slices.Sorted(maps.Keys(uses)) {
		d.checkModel(cfg, model, uses[model])
	}
}

func firstFew(names []string) string {
	const named = 3
	text := strings.Join(names[:min(named, len(names))], ", ")
	if len(names) > named {
		text += fmt.Sprintf(" and %d more", len(names)-named)
	}
	return text
}

func (d *Diagnosis) checkModel(c *config.Config, model string, use *modelUse) {
	users := firstFew(use.users)
	if use.notReady != nil {
		verdict := Warn
		if use.needed {
			verdict = Fail
		}
		d.Flag("model", verdict, problemf("%s (%s) is not ready to call: %s", model, users, use.notReady.Message).Hint("%s", use.notReady.Next))
	}
	switch price, _ := c.Price(model); {
	case price.Unpriced:
		d.Flag("model", Warn, problemf("%s (%s) has no price, so limits count it at the highest known price", model, users).
			Hint("spore provider price %s --input USD --output USD", model))
	case use.notReady == nil:
		d.Pass("model", "%s (%s) is ready, at %s in and %s out per million tokens", model, users, price.Input, price.Output)
	}
}
