package view

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

var savedName = regexp.MustCompile(`^[\w-]+/\d+\.(out|err)$`)

// savedPart is a part of a file, with the number of bytes before it and after it.
type savedPart struct {
	path, text    string
	before, after int64
}

// readSaved returns the first part of a call's long output that contains a phrase or, with no phrase, its start. An agent
// can write where these files are, so no link is followed.
func readSaved(ctx context.Context, ws workspace.Workspace, cell record.Cell, runID, name, phrase string) (part savedPart, err error) {
	const overlap = 8 * maxPhrase
	if !savedName.MatchString(runID + "/" + name) {
		return part, fault.New(fault.Usage, "that is not the name of a saved output")
	}
	root, path := ws.Dir, filepath.Join(workspace.Calls, runID, name)
	if cell.CellNo != 0 {
		root, path = ws.Shared().Dir, filepath.Join(cell.Dir, path)
	}
	file, info, err := beneath.OpenFile(root, path, os.O_RDONLY, beneath.NoLinks)
	if err != nil {
		return part, fault.New(fault.NotFound, "that output is no longer kept")
	}
	defer file.Close()
	for block, at := make([]byte, maxText), int64(0); ctx.Err() == nil; at += maxText - overlap {
		n, err := file.ReadAt(block, at)
		if text := string(bytes.ToValidUTF8(block[:n], []byte("\uFFFD"))); phrase == "" || containsPhrase(text, phrase) {
			return savedPart{filepath.Join(root, path), text, at, info.Size() - at - int64(n)}, nil
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return part, err
		}
	}
	return part, fault.New(fault.NotFound, "that output does not hold the phrase")
}

// output returns the start of a call's long output, or the part that a search found.
func (d data) output(ctx context.Context, q *query) (any, error) {
	ws, err := d.find(q.Get("spore"))
	if err != nil {
		return nil, err
	}
	var cell record.Cell
	if err := d.read(ws.Name, func(tx record.Tx) { cell = tx.Cell(0, q.Get("run")) }); err != nil {
		return nil, err
	}
	part, err := readSaved(ctx, ws, cell, q.Get("run"), q.Get("saved"), phraseOf(q.Get("find")))
	text := readable(part.text, "")
	if part.before > 0 {
		text = fmt.Sprintf("… after the first %s\n%s", short.Bytes(part.before), text)
	}
	if part.after > 0 {
		text = fmt.Sprintf("%s\n… and %s more", text, short.Bytes(part.after))
	}
	return map[string]string{"text": text, "path": part.path}, err
}
