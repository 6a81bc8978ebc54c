package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

// files returns the changes that an editor can show. It leaves out directories, but keeps the summaries of folders.
func (v *view) files(query spore.ChangeQuery) ([]spore.Change, error) {
	changes, err := v.host.Changes(v.Name, query)
	return slices.DeleteFunc(changes, func(c spore.Change) bool { return c.IsDir() && c.Summary == "" }), err
}

// diffs returns a diff for each changed file, from the recorded copies.
func (v *view) diffs(query spore.ChangeQuery) (content []sdk.ToolCallContent, places []sdk.ToolCallLocation) {
	changes, err := v.files(query)
	if err != nil {
		return textContent(code(err.Error())), nil
	}
	for _, change := range changes[:min(len(changes), maxDiffs)] {
		path := v.shown(filepath.Join(change.Dir, change.Path))
		if remark := change.Remark(); remark != "" {
			content = append(content, textContent(code(path)+": "+code(remark))...)
		}
		if change.Summary != "" {
			continue
		}
		places = append(places, sdk.ToolCallLocation{Path: path})
		switch before, after, err := v.host.ChangeContent(v.Name, change); {
		case err != nil || !isText(before) || !isText(after) || int64(len(before)) != change.Before.Size || int64(len(after)) != change.After.Size:
			content = append(content, textContent(fmt.Sprintf("%s was %s, and cannot be shown as text.", code(path), change.Kind))...)
		case change.Kind == "added":
			content = append(content, sdk.ToolDiffContent(path, string(after)))
		default:
			content = append(content, sdk.ToolDiffContent(path, string(after), string(before)))
		}
	}
	if more := len(changes) - maxDiffs; more > 0 {
		content = append(content, textContent(fmt.Sprintf("%d more files: spore diff %s has them all.", more, v.Name))...)
	}
	return content, places
}

// item formats a file as a list item. A file in the project gets its relative path.
func (v *view) item(dir, path, remark string) string {
	if dir != v.Dir {
		path = filepath.Join(dir, path)
	}
	return strings.TrimRight("\n- "+code(path)+" "+remark, " ")
}

func itemise(count int, item func(int) string) string {
	var list strings.Builder
	for i := range min(count, maxDiffs) {
		list.WriteString(item(i))
	}
	if count > maxDiffs {
		fmt.Fprintf(&list, "\n- and %d more", count-maxDiffs)
	}
	return list.String()
}

func (v *view) summary(turnNo int64) string {
	changes, err := v.files(spore.ChangeQuery{Turn: turnNo})
	if err != nil {
		return code(err.Error())
	}
	// Put first the files that run automatically, and then the summaries, because the list may be cut short.
	slices.SortStableFunc(changes, func(a, b spore.Change) int { return cmp.Compare(rank(a), rank(b)) })
	next := "/diff shows the changes, and /undo undoes them."
	switch {
	case v.changes.Pending:
		next = "/accept keeps the changes, and /reject undoes them."
	case v.settled != "":
		next = v.settled
	}
	return fmt.Sprintf("Changed %s:%s\n\n%s", short.Plural(len(changes), "file"),
		itemise(len(changes), func(i int) string { return v.item(changes[i].Dir, changes[i].Path, describeChange(changes[i])) }), next)
}

func rank(change spore.Change) int {
	return slices.Index([]bool{change.RunsUnasked, change.Summary != "", true}, true)
}

func describeChange(change spore.Change) string {
	if remark := change.Remark(); remark != "" {
		return fmt.Sprintf("%s: %s", change.Kind, code(remark))
	}
	return string(change.Kind)
}

func (o invocation) turn() (int64, error) {
	turnNo, err := strconv.ParseInt(cmp.Or(o.argument, "0"), 10, 64)
	if err != nil || turnNo < 0 {
		return 0, fault.New(fault.Usage, "%.40q is not a turn's number", o.argument).Hint("leave it out for the last turn")
	}
	return turnNo, nil
}

func (o invocation) diff() (string, error) {
	turnNo, err := o.turn()
	if err != nil {
		return "", err
	}
	query := spore.ChangeQuery{Turn: turnNo}
	changes, err := o.files(query)
	if err != nil || len(changes) == 0 {
		return "No file has changed.", err
	}
	content, places := o.diffs(query)
	o.update(sdk.StartToolCall(sdk.ToolCallId("diff-"+rand.Text()), "Changes", sdk.WithStartKind(sdk.ToolKindEdit),
		sdk.WithStartStatus(sdk.ToolCallStatusCompleted), sdk.WithStartContent(content), sdk.WithStartLocations(places)))
	return short.Plural(len(changes), "file") + " changed.", nil
}

func (o invocation) undo() (string, error)   { return o.settle("Undid", o.host.Undo) }
func (o invocation) redo() (string, error)   { return o.settle("Redid", o.host.Redo) }
func (o invocation) reject() (string, error) { return o.settle("Undid", o.host.Reject) }

func (o invocation) accept() (string, error) {
	_, err := o.host.Accept(o.Name)
	return "The changes are kept.", err
}

func (o invocation) settle(did string, verb func(context.Context, string, spore.UndoOptions) (spore.Settled, error)) (string, error) {
	turnNo, err := o.turn()
	if err != nil {
		return "", err
	}
	settled, err := verb(o.ctx, o.Name, spore.UndoOptions{Turn: turnNo})
	text := did + " " + short.Plural(len(settled.Done), "path") + "." + itemise(len(settled.Done), func(i int) string {
		return o.item(settled.Done[i].Dir, settled.Done[i].Path, "")
	})
	if left := settled.Left; len(left) > 0 {
		text += "\n\nLeft alone:" + itemise(len(left), func(i int) string { return o.item(left[i].Dir, left[i].Path, left[i].Why) })
	}
	for _, advice := range settled.Advice(o.Name) {
		text += "\n\n" + code(advice)
	}
	return text, err
}
