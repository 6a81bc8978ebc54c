package batch

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/batch/input"
	"github.com/spore/spore/pkg/operate/spawn"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// The reply size and the time that are assumed for an item, until the record has answered items to measure.
const (
	assumedReply = 500 // tokens
	assumedTime  = 10 * time.Second
)

// Estimate is the predicted cost and time of the items that have no answer yet.
type Estimate struct {
	Model string `json:"model"`
	// Items counts the items that would run, and Done those that have an answer. Unfit counts those that cannot be sent to
	// the model.
	Items int `json:"items"`
	Done  int `json:"done"`
	Unfit int `json:"unfit"`
	// InputTokens is what the first call of every item sends. ReplyTokens is assumed for each.
	InputTokens int64 `json:"inputTokens"`
	ReplyTokens int64 `json:"replyTokens"`
	// Measured is set if the reply size and the time come from this batch's earlier items.
	Measured bool `json:"measured"`
	Unpriced bool `json:"unpriced,omitempty"`
	// Cost counts one call for each item. MostCost is what the precursor's hard cost and the budget allow.
	Cost     float64 `json:"cost"`
	MostCost float64 `json:"mostCost"`
	Seconds  float64 `json:"seconds"`
	// LimitKnown says that earlier calls have shown the provider's rate limit, and that Seconds allows for it.
	LimitKnown bool `json:"limitKnown"`
}

// Forecast estimates a batch without calling a model or making a record. It calls unfit for each item that would fail before
// its first call.
func Forecast(ctx context.Context, cfg *config.Config, task *spawn.Task, options Options, source input.Source, width int, unfit func(input.Item, error)) (Estimate, error) {
	plan, err := runner.PlanItems(ctx, cfg, task.Def, task.Schema)
	if err == nil && options.Deferred {
		err = checkDeferrable(task, plan)
	}
	if err != nil {
		return Estimate{}, err
	}
	route, each := plan.Routes[0], assumedTime
	e := Estimate{Model: route.Model, ReplyTokens: assumedReply, Unpriced: route.Price.Unpriced}
	answered := func(string) (bool, error) { return false, nil }
	if ws, found := Find(cfg, options.Name); found {
		rec, err := record.Open(ws)
		if err != nil {
			return e, err
		}
		defer rec.Close()
		earlier := record.AnswersBefore(math.MaxInt64)
		answered = func(key string) (found bool, err error) {
			err = rec.Read(func(tx record.Tx) { _, found = earlier.Take(tx, key) })
			return found, err
		}
		if err := rec.Read(func(tx record.Tx) {
			if tokens, took := tx.TypicalCall(route.Model); tokens > 0 {
				e.ReplyTokens, each, e.Measured = tokens, took, true
			}
		}); err != nil {
			return e, err
		}
	}
	fixed := message.Tokens(plan.Prompt.System) + message.Tokens(plan.Prompt.Schema)
	var cost money.Micros
	for item, err := range source {
		var key string
		var done bool
		if err = cmp.Or(err, ctx.Err()); err == nil {
			key, err = Key(task, item)
		}
		if err == nil {
			done, err = answered(key)
		}
		if err != nil {
			return e, err
		} else if done {
			e.Done++
			continue
		}
		prompt, err := plan.Message(ctx, item.Text, item.Files)
		if err != nil && len(task.Def.Tools) == 0 {
			e.Unfit++
			unfit(item, err)
			continue
		}
		tokens := fixed + prompt.Tokens()
		e.Items, e.InputTokens = e.Items+1, e.InputTokens+tokens
		cost += route.Price.Cost(message.Usage{Input: tokens, Output: e.ReplyTokens})
	}
	e.Cost, e.MostCost = cost.USD(), mostCost(task, e.Items, options.Budget)
	if options.Deferred {
		e.Cost, e.Seconds = e.Cost/2, (24 * time.Hour).Seconds()
		return e, nil
	}
	e.Seconds = float64((e.Items+width-1)/width) * each.Seconds()
	requests, tokens, err := ledger.Limits(ledger.At(cfg.StateDir, cfg.Ledger), route)
	if requests > 0 {
		e.Seconds = max(e.Seconds, 60*float64(e.Items)/requests)
	}
	if tokens > 0 {
		e.Seconds = max(e.Seconds, 60*float64(e.InputTokens)/tokens)
	}
	e.LimitKnown = requests+tokens > 0
	return e, err
}

func mostCost(task *spawn.Task, items int, budget workspace.Budget) float64 {
	most := float64(items) * task.Def.Limits.Cost.Hard.USD()
	return min(most, cmp.Or(budget.Cost.USD(), most))
}

// widthWithoutTools keeps a provider busy up to 1,200 requests a minute, at five seconds a reply.
const widthWithoutTools = 100

// DefaultWidth is how many items run at once by default. It is lower for items with tools and for free models, because
// commands and local models share this machine.
func DefaultWidth(cfg *config.Config, task *spawn.Task) int {
	if price, _ := cfg.Price(task.Def.Model); len(task.Def.Tools) > 0 || price.Input+price.Output == 0 {
		return cfg.Turns
	}
	return widthWithoutTools
}
