package runner

import (
	"regexp"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/toolspec"
)

// gitCommits matches a command line in which git may make a commit or a tag.
var gitCommits = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bgit(\s+-[cC]\s+\S+|\s+--\S+)*\s+(commit|merge|rebase|cherry-pick|revert|am|tag\s+-[am])(\s|[;&|)]|$)`)
})

// tellUnsigned tells a user who signs commits, and the model, that the agent's commits are not signed. It does so once in a run.
func (r *run) tellUnsigned(c *call, result *protocol.ToolResult) {
	if c.Name != toolspec.WsExec || result.Outcome == protocol.Refused || !r.tools.userSigns.Load() {
		return
	}
	if args, err := toolspec.Parse(c.Call); err != nil || !gitCommits().MatchString(args.Command) || !r.tools.userSigns.Swap(false) {
		return
	}
	r.emit(event.Refusal{What: "signing the agent's commits", Why: "no key enters a sandbox; to sign the commits after BASE, run git rebase --force-rebase BASE"})
	result.Text = strings.TrimSuffix(result.Text, "\n") + "\n[git] The user signs commits and tags, but yours are unsigned, since you have no key. The user has been told."
}
