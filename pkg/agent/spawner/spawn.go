package spawner

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/door"
)

// keepAliveInterval is how often a waiting command shows activity. It is well within the time after which a silent command is killed.
const keepAliveInterval = 20 * time.Second

// Job is a sub-agent that a command of a turn asks for. Prompt and Answer are relative to Dir.
type Job struct {
	Precursor, Dir, Prompt, Answer string
	Detach                         bool
}

// Run asks the runner to run the sub-agent, and saves the answer if the job names a file for it.
func (j Job) Run() *cell.Result {
	j.Dir = filepath.Clean(j.Dir)
	result := &cell.Result{Report: cell.Report{Precursor: j.Precursor, Dir: j.Dir}}
	if err := j.Check(); err != nil {
		result.Fail(cell.Refused, err)
		return result
	}
	root, err := os.OpenRoot(j.Dir + "/") // the slash refuses a FIFO without opening it
	if err != nil {
		result.Fail(cell.Refused, textfile.OpenError("--ws "+j.Dir, err).Hint("make the directory, and put the prompt in it"))
		return result
	}
	defer root.Close()
	run := func(string) {
		if err := j.ask(root, result); fault.Is(err, fault.PeerGone) {
			result.Fail(cell.Cancelled, err)
		} else if err != nil {
			result.Fail(cell.Refused, err)
		}
	}
	if j.Answer == "" {
		run("")
	} else {
		cell.Answer{Root: root, Name: filepath.Clean(j.Answer), Shown: j.Answer}.Await(result, run)
	}
	return result
}

// Check refuses a Prompt or an Answer that would be wrong whatever Dir is.
func (j Job) Check() error {
	switch {
	case !filepath.IsLocal(j.Prompt):
		return fault.New(fault.Usage, "--prompt %q is not a path within the sub-agent's directory", j.Prompt).Hint("give a path relative to that directory, such as in.md")
	case j.Answer != "" && !filepath.IsLocal(j.Answer):
		return fault.New(fault.Usage, "--answer %q is not a path within the sub-agent's directory", j.Answer).Hint("give a path relative to that directory, such as data/out.json")
	case j.Answer == "-":
		return fault.New(fault.Usage, "--answer - is stdout, which several sub-agents cannot share").Hint("name a file such as data/out.json")
	case j.Detach && (j.Answer == "" || filepath.Clean(j.Answer) == cell.ReportFile || filepath.Clean(j.Prompt) == cell.ReportFile):
		return fault.New(fault.Usage, "--detach needs --answer, and keeps %s for itself", cell.ReportFile).Hint("name a file such as data/out.json")
	case filepath.Clean(j.Answer) == filepath.Clean(j.Prompt):
		return fault.New(fault.Usage, "--answer and --prompt are the same file").Hint("name another, such as data/out.json")
	}
	return nil
}

func (j Job) ask(root *os.Root, result *cell.Result) error {
	prompt, err := root.OpenFile(j.Prompt, textfile.ReadFlags, 0)
	if err != nil {
		return textfile.OpenError(filepath.Join(j.Dir, j.Prompt), err).Hint("--prompt names a file within the sub-agent's directory")
	}
	defer prompt.Close()
	dir, err := filepath.Abs(j.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return textfile.OpenError("--ws "+j.Dir, err)
	}
	runner, err := door.Dial(nil)
	if err != nil {
		return err
	}
	defer runner.Close()
	go keepAlive(runner.Done())
	err = runner.Call(context.Background(), cell.Method, cell.Request{Precursor: j.Precursor, Dir: []byte(dir), Answer: []byte(j.Answer), Detach: j.Detach}, result, prompt)
	result.Precursor, result.Dir = j.Precursor, j.Dir
	return err
}

// keepAlive writes to /dev/null now and then, which counts as activity. Otherwise a command that waits for a slow sub-agent would
// be killed as hung.
func keepAlive(done <-chan struct{}) {
	for {
		select {
		case <-time.After(keepAliveInterval):
			_ = os.WriteFile(os.DevNull, []byte{0}, 0)
		case <-done:
			return
		}
	}
}
