package spore

import (
	"context"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/actions"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// endedProposals is how many of a conversation's ended proposals are listed.
const endedProposals = 50

type (
	// Proposal is an agent's request to run one of the owner's actions on the host.
	Proposal = proposal.Proposal
	// Decision approves or denies a Proposal. If By is empty, it is set to the user who runs this process.
	Decision = actions.Decision
)

// Proposals are those of a spore and all its conversations, or of one conversation alone.
type Proposals struct {
	host *Host
	name string
}

// ProposalsOf gives the proposals of a spore, or of SPORE@CONVERSATION.
func ProposalsOf(host *Host, name string) Proposals { return Proposals{host, name} }

func (ps Proposals) workspaces() ([]workspace.Workspace, error) {
	ws, err := ps.host.Workspace(ps.name)
	if err != nil {
		return nil, err
	}
	nested, err := ws.Nested()
	return append([]workspace.Workspace{ws}, nested...), err
}

// withCurrentStatus returns a proposal's true status. One that has expired or crashed is shown as ended, even if no tick has recorded
// that yet.
func withCurrentStatus(ws workspace.Workspace, p Proposal) Proposal {
	if p.Spore = ws.Name; !actions.Due(ws, p, time.Now()) {
		return p
	}
	if p.Status != proposal.Pending { // it may have ended since it was read
		if rec, err := record.Open(ws); err == nil {
			defer rec.Close()
			_ = rec.Read(func(tx record.Tx) { p = tx.Proposal(p.ID) })
		}
	}
	if p.Spore = ws.Name; p.Status.Open() {
		return actions.Lapsed(p)
	}
	return p
}

// List returns the open proposals, oldest first. With all, it adds the latest of those that have ended.
func (ps Proposals) List(all bool) ([]Proposal, error) {
	family, err := ps.workspaces()
	listed := []Proposal{}
	for _, ws := range family {
		var found []Proposal
		summary, err := record.Summarize(ws)
		if found = summary.Proposals; err == nil && all {
			err = ps.host.read(ws.Name, func(tx record.Tx) { found = append(tx.OpenProposals(), tx.EndedProposals(endedProposals)...) })
		}
		if err != nil {
			return nil, err
		}
		for _, p := range found {
			if p = withCurrentStatus(ws, p); all || p.Status.Open() {
				listed = append(listed, p)
			}
		}
	}
	slices.SortStableFunc(listed, func(a, b Proposal) int { return a.ProposedAt.Compare(b.ProposedAt) })
	return listed, err
}

// Find looks up a proposal by its id.
func (ps Proposals) Find(id string) (p Proposal, err error) {
	family, err := ps.workspaces()
	for _, ws := range family {
		if failure := ps.host.read(ws.Name, func(tx record.Tx) { p = tx.Proposal(strings.ToLower(id)) }); failure != nil {
			err = failure
		} else if p.ID != "" {
			return withCurrentStatus(ws, p), nil
		}
	}
	if err == nil {
		err = fault.New(fault.NotFound, "%s has no proposal %.40q", ps.name, id).Hint("spore action ls lists them")
	}
	return Proposal{}, err
}

// Decide approves or denies a proposal. Only the first decision counts. An approved program keeps running whether or not the
// caller waits.
func (ps Proposals) Decide(decision Decision) (Proposal, error) {
	if ps.host.Starter.Launcher != nil {
		return launch.Relay[Proposal](context.Background(), ps.host.Starter.Launcher, launch.MethodDecide, ps.name, decision)
	}
	p, err := ps.Find(decision.ID)
	if err != nil {
		return p, err
	}
	rec, err := ps.host.record(p.Spore)
	if err != nil {
		return p, err
	}
	defer rec.Close()
	if decision.ID = p.ID; decision.By == "" {
		decision.By = localUser()
	}
	return actions.Decide(ps.host.Config, rec, decision)
}

// localUser names the current user. Under sudo it also names the person who logged in, since several people may share the
// account.
func localUser() string {
	name := func(uid string) string {
		if account, err := user.LookupId(uid); err == nil {
			return account.Username
		}
		return uid
	}
	const nobodyLoggedIn = "4294967295"
	own := strconv.Itoa(os.Getuid())
	if login, err := os.ReadFile("/proc/self/loginuid"); err == nil && string(login) != own && string(login) != nobodyLoggedIn {
		return "user " + name(string(login)) + " as " + name(own)
	}
	return "user " + name(own)
}

// Await returns an approved proposal once its program has ended.
func (ps Proposals) Await(ctx context.Context, p Proposal) (Proposal, error) {
	ws, err := ps.host.Workspace(p.Spore)
	if err != nil {
		return p, err
	}
	// Poll, because a confined server cannot wait on the lock, and a crash notifies nobody.
	for pause := 5 * time.Millisecond; ws.RunsAction(p.ProposalNo); pause = min(2*pause, time.Second) {
		select {
		case <-ctx.Done():
			return p, ctx.Err()
		case <-time.After(pause):
		}
	}
	return ps.Find(p.ID)
}
