package spore

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	// defaultConversations is how many automatic conversations a spore keeps, and also how many topics. The definition can
	// override it.
	defaultConversations = 100
	// unusedLife is how long a conversation with no messages is kept. An editor starts one whenever its panel opens.
	unusedLife = 30 * 24 * time.Hour
)

// expireConversations removes empty conversations, and the oldest automatic ones and topics. Any that it cannot remove now are
// tried again when the next conversation starts.
func (h *Host) expireConversations(lead workspace.Workspace, now time.Time) {
	def, err := definition.Load(lead.Path(workspace.Definition))
	if err != nil {
		return
	}
	all, _ := workspace.ListConversations(lead)
	var automatic, topics []workspace.Workspace
	usedAt := map[string]time.Time{}
	for _, ws := range all {
		summary, err := record.Summarize(ws)
		made, unknown := os.Stat(ws.Path(workspace.ChoiceFile))
		switch last := summary.Last; {
		case err != nil || unknown != nil:
		case last.TurnNo == 0 && summary.Waiting == 0 && summary.NextRelease.IsZero() && now.Sub(made.ModTime()) > unusedLife:
			_, _ = h.Remove(ws.Name, false)
		default:
			usedAt[ws.Name] = cmp.Or(last.EndedAt, last.StartedAt, made.ModTime())
			if chosen := choice.Of(ws); chosen.Automatic {
				automatic = append(automatic, ws)
			} else if chosen.Topic {
				topics = append(topics, ws)
			}
		}
	}
	oldest := func(kind []workspace.Workspace) []workspace.Workspace {
		slices.SortFunc(kind, func(a, b workspace.Workspace) int { return usedAt[b.Name].Compare(usedAt[a.Name]) })
		return kind[min(len(kind), cmp.Or(def.Conversations, defaultConversations)):]
	}
	surplus := slices.Concat(oldest(automatic), slices.DeleteFunc(oldest(topics), func(ws workspace.Workspace) bool { return now.Sub(usedAt[ws.Name]) <= unusedLife }))
	var open []record.Work
	if len(surplus) == 0 || h.read(lead.Name, func(tx record.Tx) { open = tx.UnfinishedWork() }) != nil {
		return
	}
	for _, ws := range surplus {
		if !slices.ContainsFunc(open, func(w record.Work) bool { return workspace.Join(lead.Name, w.Conversation) == ws.Name }) {
			_, _ = h.remove(ws.Name, checkRemovable)
		}
	}
}

// checkRemovable returns an error if a conversation must be kept. That is so if something waits in it, or if it has had no turn
// yet. It is also so if the conversation is automatic and a person has written to it.
func checkRemovable(ws workspace.Workspace) error {
	rec, err := record.Open(ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	return rec.Read(func(tx record.Tx) {
		waits := !tx.Free() || !tx.NextDelivery().IsZero() || !tx.NextRelease().IsZero() || len(tx.OpenJobs())+len(tx.OpenProposals()) > 0 || tx.TallyWork() != record.WorkTally{}
		if waits || tx.LastTurn().TurnNo == 0 || tx.HeardFromPerson() && !choice.Of(ws).Topic || ws.HasOpenJournal() || changes.Pick(tx, changes.StoreOf(ws), changes.Accept, 0) != nil {
			tx.Fail(os.ErrExist)
		}
	})
}
