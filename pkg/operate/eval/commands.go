package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

// commands runs the setup and check commands of rows. A check may run what an agent wrote, so each has a sandbox with no network.
type commands struct {
	cfg     *config.Config
	timeout time.Duration
	// empty is the directory for a row that had no workspace. checks is a copy of Eval.Checks.
	empty, checks string
	checksSum     string
}

func (c *commands) prepare(checks fs.FS) (err error) {
	if err = errors.Join(os.Mkdir(c.empty, 0o755), os.Mkdir(c.checks, 0o755)); err != nil || checks == nil {
		return err
	}
	if c.checksSum, err = sumOfTree(checks); err == nil {
		err = os.CopyFS(c.checks, checks)
	}
	if err != nil {
		return fault.New(fault.Usage, "cannot copy the checks: %w", err)
	}
	return nil
}

// sumFor identifies what a row's verdict depends on, other than the row itself.
func (c *commands) sumFor(row Row) string {
	if row.Check == "" {
		return ""
	}
	return c.checksSum + c.timeout.String()
}

// judge returns why a row fails, or "" if it passes. An error means that the check could not be run.
func (c *commands) judge(ctx context.Context, row Row, left *evidence) (why string, err error) {
	if left.StopReason == event.Failed || left.Error == fault.InvalidAnswer {
		return cmp.Or(left.Detail, string(left.Error)), nil
	} else if left.StopReason.IsHard() {
		return "it ran into a limit: " + string(left.StopReason), nil
	} else if why = wrongAnswer(row, left.Output); why != "" || row.Check == "" {
		return why, nil
	}
	var calls strings.Builder
	for _, call := range left.calls {
		fmt.Fprintln(&calls, strings.Join(strings.Fields(call.Name), "_"), call.DurationMs)
	}
	dir := cmp.Or(left.dir, c.empty)
	policy := basePolicy(c.cfg)
	policy.Grants = append(workspaceGrants(dir), sandbox.Grant{Path: c.checks})
	policy.Files = map[string]string{"answer": left.Output, "calls": calls.String()}
	return c.run(ctx, policy, dir, "the check", `exec <"$ANSWER"; `+row.Check, func(inside string) []string {
		return []string{
			"CHECKS=" + c.checks, "ANSWER=" + inside + "/answer", "CALLS=" + inside + "/calls", "STOP_REASON=" + string(left.StopReason),
			"ROUNDS=" + strconv.Itoa(left.rounds), "CELLS=" + strconv.Itoa(len(left.cells)), "REPLIED=" + strconv.FormatBool(left.replied),
		}
	})
}

func (c *commands) setUp(ctx context.Context, dir, line string) error {
	policy := basePolicy(c.cfg)
	policy.Grants = workspaceGrants(dir)
	why, err := c.run(ctx, policy, dir, "it", line, func(string) []string { return nil })
	if err == nil && why != "" {
		return fault.New(fault.Usage, "the setup failed: %s", why)
	}
	return err
}

func basePolicy(cfg *config.Config) sandbox.Policy {
	return sandbox.Policy{
		Mode: plan.Confinement(cfg, false), Path: scaffold.CallerPath(), Private: []string{cfg.Dir, cfg.StateDir, cfg.Home},
		Processes: definition.DefaultProcesses, FileSize: cfg.LargestFile, NoAgent: true,
	}
}

// workspaceGrants gives a command the files that the agent could see in its workspace. Only data/ is writable.
func workspaceGrants(dir string) (grants []sandbox.Grant) {
	entries, _ := os.ReadDir(dir)
	if len(entries) == 0 {
		return []sandbox.Grant{{Path: dir}}
	}
	for _, entry := range entries {
		if grant := (sandbox.Grant{Path: filepath.Join(dir, entry.Name())}); !workspace.Hidden(entry.Name()) && (entry.IsDir() || entry.Type().IsRegular()) {
			if entry.Name() == workspace.Data {
				grant.Access = sandbox.Writable
			}
			grants = append(grants, grant)
		}
	}
	return grants
}

// run runs a shell line, and returns why it failed, or "". The line stops at its first command that fails.
func (c *commands) run(ctx context.Context, policy sandbox.Policy, dir, what, line string, env func(inside string) []string) (why string, err error) {
	box, err := sandbox.Start(ctx, policy)
	if err != nil {
		return "", err
	}
	defer box.Close()
	output, writer, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer output.Close()
	process, err := box.Start(sandbox.Command{
		Argv: sandbox.Shell("set -e; " + line), Dir: dir, View: sandbox.WriteView, Timeout: c.timeout,
		Env: slices.Concat(box.Env(), env(box.Dir), []string{"HOME=" + box.Tmp, plan.UTF8Locale}),
	}, nil, writer, writer)
	if _ = writer.Close(); err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
	var last tail
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(&last, output)
		close(copied)
	}()
	exit, err := process.Wait()
	_ = process.Kill() // a process left in the background would keep the pipe open
	_ = output.SetReadDeadline(time.Now().Add(time.Second))
	<-copied
	switch err = cmp.Or(ctx.Err(), err); {
	case err != nil || exit.Code == 0:
		return "", err
	case exit.Limit == sandbox.TimeLimit:
		return fmt.Sprintf("%s took more than %s", what, short.Duration(c.timeout)), nil
	}
	said := strings.TrimSpace(string(last))
	return cmp.Or(plain.Line(said[strings.LastIndexByte(said, '\n')+1:], 200), fmt.Sprintf("%s ended with status %d", what, exit.Code)), nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(more []byte) (int, error) {
	*t = append(*t, more...)
	*t = (*t)[max(0, len(*t)-4096):]
	return len(more), nil
}

// checkSecretsHidden refuses a candidate whose sandbox could read one of the secret paths. It tests a real sandbox, because every
// sandbox also shows the system's directories and the toolchains on PATH.
func checkSecretsHidden(ctx context.Context, cfg *config.Config, def *definition.Definition, secret []string) error {
	if len(secret) == 0 {
		return nil
	}
	policy := basePolicy(cfg)
	for _, grant := range def.Reads {
		path := grant.Path
		if rest, fromHome := strings.CutPrefix(path, "~"); fromHome {
			home, _ := os.UserHomeDir()
			path = home + rest
		}
		policy.Grants = append(policy.Grants, sandbox.Grant{Path: realPath(path)})
		for _, hidden := range secret {
			if a, b := realPath(path), realPath(hidden); sandbox.Within(a, b) || sandbox.Within(b, a) {
				return seen(hidden, "its definition reads "+grant.Path)
			}
		}
	}
	box, err := sandbox.Start(ctx, policy)
	if err != nil {
		return err
	}
	defer box.Close()
	for _, path := range secret {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		process, err := box.Start(sandbox.Command{Argv: sandbox.Shell(`: <"$SECRET"`), Dir: box.Tmp, Env: append(box.Env(), "SECRET="+realPath(path))})
		if err != nil {
			return err
		}
		if exit, err := process.Wait(); err != nil {
			return err
		} else if exit.Code == 0 {
			return seen(path, "every sandbox shows the system's directories and the toolchains on PATH")
		}
	}
	return nil
}

func seen(path, because string) error {
	return fault.New(fault.Usage, "the agent could read %s, since %s", path, because).Hint("move it elsewhere")
}
