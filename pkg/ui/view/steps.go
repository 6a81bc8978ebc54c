package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/ui/timeline"
)

// shownStep is a step with its texts prepared for the page.
type shownStep struct {
	timeline.Step
	Steps []*shownStep `json:"steps,omitempty"`
	// MoreSteps counts the connections and changes of a call that are left out.
	MoreSteps int `json:"moreSteps,omitempty"`
	// Markdown takes the place of a reply's Text.
	Markdown []any `json:"markdown,omitempty"`
	// Saved names the files that have all of a call's long output, and RunID says whose they are.
	Saved []string `json:"saved,omitempty"`
	RunID string   `json:"runId,omitempty"`
	File  *file    `json:"file,omitempty"`
	// Sought is the part that a search found: "text", "thinking", the name of a saved file, or "inside" for a sub-agent that
	// contains the match.
	Sought string `json:"sought,omitempty"`
}

// presenter prepares the steps of one run.
type presenter struct {
	tx    record.Tx
	turn  record.Turn
	runID string

	// These describe the search result to highlight.
	entryNo       int64
	phrase, saved string
	soughtCell    record.Cell
}

func newPresenter(tx record.Tx, turn record.Turn, runID string, q *query) presenter {
	entryNo := q.number("entry")
	return presenter{tx, turn, runID, entryNo, phraseOf(q.Get("find")), q.Get("saved"), tx.CellOfEntry(entryNo)}
}

// run prepares a run's own steps. They are limited too, because a program that outlives its call can add thousands of
// connections there.
func (s presenter) run(steps []*timeline.Step) []*shownStep {
	kept := firstAndFailed(steps)
	if more := len(steps) - len(kept); more > 0 {
		last := steps[len(steps)-1]
		kept = append(kept, &timeline.Step{
			ID: steps[0].ID + "/more", Kind: timeline.Notice, Start: last.Start,
			Title: fmt.Sprintf("%d more connections and changes are left out here; spore tail shows them", more),
		})
	}
	return s.steps(kept)
}

func (s presenter) steps(steps []*timeline.Step) []*shownStep {
	shown := make([]*shownStep, len(steps))
	for i, step := range steps {
		shown[i] = s.step(step)
	}
	return shown
}

func (s presenter) step(step *timeline.Step) *shownStep {
	inner := firstAndFailed(step.Steps)
	shown := &shownStep{Step: *step, Steps: s.steps(inner), MoreSteps: len(step.Steps) - len(inner)}
	for _, stream := range []string{".out", ".err"} {
		if name := fmt.Sprint(step.CallNo, stream); step.Kind == timeline.Tool && strings.Contains(step.Text, "calls/"+s.runID+"/"+name) {
			shown.Saved, shown.RunID = append(shown.Saved, name), s.runID
		}
	}
	phrase := ""
	if shown.Sought = s.soughtPart(shown); shown.Sought != "" {
		phrase = s.phrase
	}
	shown.Text, shown.Thinking, shown.Args = readable(step.Text, phrase), readable(step.Thinking, phrase), readableArgs(step.Args, phrase)
	switch step.Kind {
	case timeline.Model:
		// A phrase that contains Markdown syntax can be highlighted only in the text as it was written.
		if nodes := markdown(shown.Text); nodes != nil && (phrase == "" || !containsPhrase(shown.Text, phrase) || containsPhrase(wordsOf(nodes), phrase)) {
			shown.Markdown, shown.Text = nodes, ""
		}
	case timeline.Change:
		shown.File = fileOfStep(s.tx, s.turn, step)
	}
	return shown
}

// firstAndFailed limits the connections and changes among some steps. It keeps the first maxInnerSteps that failed, and as
// many that did not.
func firstAndFailed(steps []*timeline.Step) []*timeline.Step {
	counts := map[bool]int{}
	return slices.DeleteFunc(slices.Clone(steps), func(step *timeline.Step) bool {
		if step.Kind != timeline.Connection && step.Kind != timeline.Change {
			return false
		}
		counts[step.Failed]++
		return counts[step.Failed] > maxInnerSteps
	})
}

// soughtPart returns the part of a step that a search found. It checks the phrase as well as the entry, because one entry
// has a reply and all of its calls.
func (s presenter) soughtPart(step *shownStep) string {
	switch {
	case step.Kind == timeline.Cell && step.CellNo == s.soughtCell.CellNo:
		return "inside"
	case !slices.Contains(step.Entries, s.entryNo):
		return ""
	case s.saved != "":
		if slices.Contains(step.Saved, s.saved) {
			return s.saved
		}
	case s.phrase == "", containsPhrase(step.Text, s.phrase), containsPhrase(valuesOf(step.Args), s.phrase):
		return "text"
	case containsPhrase(step.Thinking, s.phrase):
		return "thinking"
	}
	return ""
}
