package broker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spore/spore/pkg/broker/llm"
)

// rest is how long a model that was down is tried last, so that not every round has to wait for it.
const rest = 5 * time.Minute

// line returns the models in the order in which to try them.
func (r *run) line(first string) ([]*model, error) {
	var up, resting []*model
	for _, name := range slices.Concat([]string{first}, r.spec.Fallback) {
		switch m, err := r.model(name); {
		case err != nil:
			return nil, err
		case slices.Contains(up, m) || slices.Contains(resting, m):
		case time.Now().UnixMilli() < m.downUntil.Load():
			resting = append(resting, m)
		default:
			up = append(up, m)
		}
	}
	return append(up, resting...), nil
}

// fallBack asks each model in turn, until one is neither down nor out of quota. It returns why it skipped the earlier ones.
func (r *run) fallBack(ctx context.Context, line []*model, ask func(m *model, last bool) error) (passed []string) {
	for i, m := range line {
		last := i == len(line)-1
		err := ask(m, last)
		if err == nil {
			m.downUntil.Store(0)
		}
		failure, ok := errors.AsType[*llm.Error](err)
		if last || !ok || !failure.TryOther || ctx.Err() != nil {
			break
		}
		m.downUntil.Store(time.Now().Add(max(rest, failure.RetryAfter)).UnixMilli())
		passed = append(passed, failure.Fault.Message)
		r.announce(line[i+1], failure.Fault.Message, 0)
	}
	return passed
}
