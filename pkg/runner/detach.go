package runner

import (
	"context"
	"encoding/json"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
)

// detach starts a sub-agent that outlives its call, and returns once it has started. It may first have to wait for room. From
// then on only the turn's end stops it.
func (g *cellGroup) detach(ctx context.Context, by *call, asked cell.Request) (cell.Result, error) {
	files := rpc.TakeFiles(ctx)
	// Changes to a grant are recorded call by call, and this sub-agent outlives its call.
	if dir := string(asked.Dir); !sandbox.Within(dir, g.parent.dir) {
		rpc.CloseFiles(files)
		return cell.Result{}, fault.New(fault.Denied, "--ws %s is outside the workspace, so the sub-agent cannot be detached", dir).Hint("make its directory under data/")
	}
	life, cancel := context.WithCancel(g.parent.ctx)
	untie := context.AfterFunc(ctx, cancel)
	var reply cell.Result
	started := make(chan error, 1)
	go func() {
		defer cancel()
		var lived bool
		result, err := g.spawnOnce(life, by, asked, files, func(at *cellDir, live func() cell.Result) cell.Result {
			untie()
			_ = at.root.Remove(cell.ReportFile)
			lived, reply.StopReason = true, cell.Detached
			started <- nil
			return keepDetached(at, asked.Precursor, live())
		})
		if !lived {
			reply = result
			started <- err
		}
	}()
	err := <-started
	return reply, err
}

// keepDetached saves a detached sub-agent's answer and report, as its caller would have if it had waited.
func keepDetached(at *cellDir, precursor string, result cell.Result) cell.Result {
	result.Precursor, result.Dir = precursor, at.path
	cell.Answer{Root: at.root, Name: at.answer, Shown: at.answer}.Keep(&result)
	line, _ := json.Marshal(result.Report)
	cell.Answer{Root: at.root, Name: cell.ReportFile}.Keep(&cell.Result{Output: string(line)}) // the cells view has it too
	return result
}
