package runner

import (
	"slices"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
)

// input is what is added to the conversation before a model call.
type input struct {
	entries []newEntry
	// inboxNo is the last of the inbox's messages among them, or zero.
	inboxNo int64
	// recall, if set, reports the search of memory behind some of the notes.
	recall *event.Recall
	// undone says that one of the notes tells of undone changes.
	undone bool
}

// newEntry is a message that is not on record yet.
type newEntry struct {
	kind    record.EntryKind
	message message.Message
	// listsSkills marks the note that lists the skills.
	listsSkills bool
	// instructs is the directory whose instructions the note gives, if any.
	instructs string
}

func newNote(text string) newEntry { return newEntry{kind: record.NoteEntry, message: note(text)} }

func newMessage(m message.Message) newEntry { return newEntry{kind: record.MessageEntry, message: m} }

func (in *input) prepend(entries ...newEntry) { in.entries = slices.Insert(in.entries, 0, entries...) }

// pending is what a run has yet to tell its model.
type pending struct {
	// prompt is a sub-agent's one message.
	prompt string
	// undone says what became of earlier turns' changes.
	undone string
	// findSkills waits for the search that searchSkills has begun.
	findSkills func() ([]inspection.Skill, error)
	// skills is the list, to be given whenever the context lacks it.
	skills, skillsDigest string
	nested               nested
}

// nextInput collects the input for the next model call. The runner's notes come before the messages, so that the sender has the
// last word.
func (r *run) nextInput() (in input, err error) {
	if r.parent != nil {
		if r.pending.prompt != "" {
			in.prepend(newMessage(message.Message{Role: message.User, Text: r.knownSecrets().String(r.pending.prompt)}))
			r.pending.prompt = ""
		}
		return in, nil
	}
	if in, err = r.turn.readInbox(); err != nil {
		return in, err
	}
	if r.plan.Can.Skills {
		r.addSkills(&in)
	}
	if r.guest == nil {
		r.addNestedInstructions(&in)
	}
	if len(in.entries) == 0 {
		return in, nil
	}
	if r.memory != nil {
		before := len(in.entries)
		err = r.memory.push(&in)
		for i := range len(in.entries) - before { // the notes come first
			in.entries[i].message.Text = r.knownSecrets().String(in.entries[i].message.Text)
		}
	}
	if r.pending.undone != "" {
		in.prepend(newNote(r.pending.undone))
		in.undone, r.pending.undone = true, ""
	}
	return in, err
}

// addInput records the input, and marks its messages and notes as given.
func (r *run) addInput(tx record.Tx, in input) {
	for _, entry := range in.entries {
		r.talk.say(tx, entry.kind, entry.message)
		if entry.kind == record.MessageEntry {
			r.request.messages = append(r.request.messages, r.talk.latest(entry.message.Text))
		}
		if entry.listsSkills {
			r.recordSkillsListed(tx)
		}
		if entry.instructs != "" {
			r.recordInstructed(tx, entry.instructs)
		}
	}
	if in.inboxNo != 0 {
		r.turn.takeUpTo(tx, in.inboxNo)
	}
	if in.recall != nil {
		tx.Emit(r.Run, *in.recall)
	}
	if in.undone {
		tx.Tell()
	}
	if r.budget.round() == 0 && r.schema != nil {
		demand := schemaDemand(r.schema)
		r.talk.say(tx, record.NoteEntry, demand)
		r.request.schema = r.talk.latest(demand.Text)
	}
}
