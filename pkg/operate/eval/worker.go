package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch"
	"github.com/spore/spore/pkg/operate/batch/input"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/spore"
)

// worker runs one candidate's rows.
type worker struct {
	host      *spore.Host
	batch     *batch.Batch
	options   batch.Options
	candidate Candidate
	commands  *commands
	prefix    string
	// ask is the batch's own Worker. It makes no workspace, so it is used only if the candidate has no tools and the row needs
	// no workspace.
	ask batch.Worker
}

// evidence is what a row's turns produced, for the checks to look at.
type evidence struct {
	record.Ending
	// dir is the workspace, if it had one.
	dir     string
	rounds  int
	usage   message.Usage
	replied bool
	calls   []event.ToolEnd
	// cells has the directory of each sub-agent that answered.
	cells map[string]bool
}

func hasNoTools(def *definition.Definition) bool {
	return len(def.Tools)+len(def.MCP)+len(def.Plugins) == 0 && def.Agent == ""
}

// grading returns the Worker that runs a row and grades it. A row with a verdict is recorded as an answered item. Any other
// row runs again next time.
func (w *worker) grading(find func(input.Item) (Row, *Result)) batch.Worker {
	return func(ctx context.Context, item input.Item, attempt *record.Item) (err error) {
		row, result := find(item)
		left := &evidence{cells: map[string]bool{}}
		if hasNoTools(w.candidate.Task.Def) && !row.needsWorkspace() {
			err = w.ask(ctx, input.Item{ID: row.ID, Text: row.Prompt}, attempt)
			left.Ending, left.rounds = attempt.Ending, attempt.Rounds
			for _, charge := range attempt.Charges {
				left.usage = left.usage.Plus(charge.Usage)
			}
		} else {
			err = w.runInWorkspace(ctx, row, attempt, left)
		}
		if err != nil {
			return err
		}
		attempt.Ending, attempt.Rounds = left.Ending, left.rounds
		*result = Result{
			StopReason: left.StopReason, Output: left.Output, Rounds: left.rounds, Cost: attempt.Cost, Spore: cmp.Or(attempt.OneOff, w.batch.Workspace.Name),
			InputTokens: left.usage.Prompt(), OutputTokens: left.usage.Output + left.usage.Thinking,
		}
		neverAsked := left.StopReason == event.Cost.Hard() && attempt.Cost == 0 // the limit was too low for even one call
		if neverAsked {
			result.Rounds = 0
		}
		if attempt.Output = ""; neverAsked || !gradable(left.Ending) {
			return nil
		}
		if result.Why, err = w.commands.judge(ctx, row, left); err != nil {
			attempt.Ending = failure(ctx, err)
			return nil
		}
		if result.Verdict = Pass; result.Why != "" {
			result.Verdict = Fail
		}
		result.Candidate, result.ID = w.candidate.Label, row.ID
		attempt.Verdict = record.Verdict(result.Verdict)
		graded, err := json.Marshal(result)
		attempt.Ending = record.Ending{StopReason: event.Answer, Output: string(graded), Detail: string(result.Verdict) + ": " + cmp.Or(result.Why, plain.Line(result.Output, 200))}
		return err
	}
}

// gradable is false if a turn's ending says nothing about the candidate, as when a provider is down.
func gradable(end record.Ending) bool {
	switch end.StopReason {
	case event.Failed:
		return slices.Contains([]fault.Type{fault.ModelRefused, fault.ReplyTruncated, fault.EmptyReply, fault.InvalidAnswer}, end.Error)
	case event.Answer, event.Question, event.Quiet:
		return true
	case event.Spend.Hard(), event.Spend.Soft():
		return false
	}
	limited := end.StopReason.IsHard() || end.Output != ""
	return limited && !slices.Contains([]fault.Type{fault.BudgetSpent, fault.SpendLimit, fault.WrappingUp, fault.Paused}, end.Error)
}

func failure(ctx context.Context, err error) record.Ending {
	if ctx.Err() != nil {
		return record.Ending{StopReason: event.Cancelled, Detail: "it was interrupted"}
	}
	typed := fault.From(err, fault.Internal)
	return record.Ending{StopReason: event.Failed, Error: typed.Type, Detail: typed.Error()}
}

// runInWorkspace runs a row in a workspace of its own, or resumes the one that a killed eval left.
func (w *worker) runInWorkspace(ctx context.Context, row Row, attempt *record.Item, left *evidence) error {
	if w.batch.Begun.TakeUp(attempt.Key, func(oneOff string) bool {
		ws, found := batch.Find(w.host.Config, oneOff)
		earlier, seen := *attempt, evidence{cells: map[string]bool{}}
		if !found || w.talk(ctx, ws, row, &earlier, &seen) != nil || !gradable(seen.Ending) {
			return false
		}
		*attempt, *left = earlier, seen
		return true
	}) {
		return nil
	}
	ws, err := w.makeWorkspace(ctx, row)
	if err == nil {
		err = w.batch.Begun.Add(attempt.Key, ws.Name)
	}
	if err == nil {
		err = w.talk(ctx, ws, row, attempt, left)
	}
	switch {
	case err != nil && (attempt.OneOff != "" || ctx.Err() != nil):
		left.Ending = failure(ctx, err)
		return nil
	case err != nil && ws.Dir != "":
		_ = sandbox.RemoveTree(ws.Dir)
	}
	return err
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func (w *worker) makeWorkspace(ctx context.Context, row Row) (ws workspace.Workspace, err error) {
	like := w.candidate.Task.Like
	like.Budget = w.options.Budget
	if like.Definition, err = w.candidate.definitionFor(row, like.Definition); err != nil {
		return ws, err
	}
	prefix := strings.Trim(plain.Head(notInName.ReplaceAllString(strings.ToLower(w.prefix+"-"+row.ID), "-"), 30), "-")
	if ws, err = scaffold.DefineOneOff(w.host.Config, prefix, like); err != nil {
		return ws, err
	}
	if row.Tree != "" {
		err = os.CopyFS(ws.Path(workspace.Data), os.DirFS(row.Tree))
	}
	if err == nil {
		err = errors.Join(writeFiles(ws.Dir, w.candidate.precursors), writeFiles(ws.Dir, row.Files))
	}
	if err == nil && row.Setup != "" {
		err = w.commands.setUp(ctx, ws.Dir, row.Setup)
	}
	return ws, err
}

// talk sends the prompt, and then the row's reply if the agent asks a question. The messages have request ids, so a second
// call follows the same turns and starts no new ones.
func (w *worker) talk(ctx context.Context, ws workspace.Workspace, row Row, attempt *record.Item, left *evidence) error {
	left.dir = ws.Dir
	observer := spore.Observer{Event: func(happened spore.Event) {
		if call, ok := event.As[event.ToolEnd](happened); ok {
			left.calls = append(left.calls, call)
		} else if cell, ok := event.As[event.CellEnd](happened); ok && cell.Kept {
			left.cells[cell.Dir] = true
		} else if refusal, ok := event.As[event.Refusal](happened); ok {
			w.options.Omitted(refusal)
		}
	}}
	say := func(message spore.Message) error {
		message.Schema = cmp.Or(row.Schema, w.candidate.Task.Schema)
		if message.Origin == "" { // send it as a batch's item, so that waiting for the provider's rate limit cannot fail it
			message.Origin, message.Source = record.Spawned, w.candidate.Task.Def.Name
		}
		sent, err := w.host.Send(ws.Name, message)
		if err != nil {
			return err
		}
		attempt.OneOff = ws.Name
		result, err := w.host.FollowRun(ctx, sent, observer)
		turn := result.Turn
		attempt.RunID, attempt.Cost = turn.TurnID, attempt.Cost+turn.TreeMicros
		left.Ending, left.rounds = turn.Ending, left.rounds+turn.Rounds
		return err
	}
	first := spore.Message{Text: row.Prompt, RequestID: "prompt"}
	if row.Scheduled {
		first.Origin, first.Source = record.Schedule, "watch"
	}
	err := say(first)
	if left.replied = err == nil && row.Reply != "" && left.StopReason == event.Question; left.replied {
		err = say(spore.Message{Text: row.Reply, RequestID: "reply"})
	}
	if attempt.OneOff != "" && w.candidate.Task.Def.Jobs.Count > 0 { // none of the agent's jobs may be running during the check
		_, _ = w.host.StopJob(ws.Name, "")
		_, _ = w.host.Stop(context.WithoutCancel(ctx), ws.Name)
	}
	if err == nil {
		left.usage, err = usageOf(ws)
	}
	return err
}

// usageOf counts the tokens of sub-agents too, as the cost does.
func usageOf(ws workspace.Workspace) (usage message.Usage, err error) {
	rec, err := record.Open(ws)
	if err != nil {
		return usage, err
	}
	defer rec.Close()
	err = rec.Read(func(tx record.Tx) {
		for spent := range tx.Spendings(time.Unix(0, 0), time.Now().Add(time.Hour)) {
			usage = usage.Plus(spent.Usage)
		}
	})
	return usage, err
}
