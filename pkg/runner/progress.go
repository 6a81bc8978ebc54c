package runner

import (
	"cmp"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// patience is how many failures of one tool, or repeats of one call, in a row mean that an agent is stuck.
const patience = 5

// progress watches a run's calls for signs that it is getting nowhere.
type progress struct {
	failures map[string]int
	last     [3]string
	repeats  int
}

func (p *progress) stalled(call message.Call, result protocol.ToolResult) bool {
	if p.failures == nil {
		p.failures = map[string]int{}
	}
	if p.failures[call.Name]++; result.Outcome == protocol.OK {
		p.failures[call.Name] = 0
	}
	this := [3]string{call.Name, call.Args, cmp.Or(result.Digest, result.Text)}
	if p.repeats++; this != p.last {
		p.last, p.repeats = this, 1
	}
	return p.failures[call.Name] >= patience || p.repeats >= patience
}
