package record

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/record/workspace"
)

// SpentFolder, beside the workspaces, has a file for each month in which records were removed. Each line is a
// SpentTurn. These are plain files so that a server which can only read the workspaces can report on them.
const (
	SpentFolder = ".spent"
	spentLayout = "2006-01.jsonl"
)

// Spender says which spore and conversation a turn belongs to.
type Spender struct {
	Spore string `json:"spore"`
	// Conversation is its whole name, unless it is the main one.
	Conversation string `json:"conversation,omitempty"`
	OneOff       bool   `json:"oneOff,omitempty"`
	// Account is whose spendPerDay it counted against.
	Account string `json:"account"`
	// Born is when the workspace was made, which tells a restored copy from its original.
	Born int64 `json:"born"`
}

// SpenderOf describes a workspace.
func SpenderOf(ws workspace.Workspace) Spender {
	spender := Spender{Spore: ws.Shared().Name, OneOff: ws.IsOneOff(), Account: ws.Account()}
	if ws.Name != spender.Spore {
		spender.Conversation = ws.Name
	}
	if home, err := beneath.Open(filepath.Dir(ws.Dir), beneath.Reading); err == nil {
		spender.Born, _ = home.Born(filepath.Base(ws.Dir))
		home.Close()
	}
	return spender
}

// SpentTurn is what one turn spent.
type SpentTurn struct {
	Spender
	Spendings []Spending `json:"spendings"`
}

// Spent is the spending of a record that is about to be removed.
type Spent struct {
	home  string
	lines bytes.Buffer
}

// ReadSpent returns as much as can be read, since a damaged record must be removable too.
func ReadSpent(home string, all []workspace.Workspace) *Spent {
	spent := &Spent{home: home}
	for _, ws := range all {
		spender := SpenderOf(ws)
		_ = readTurns(ws, beginning, endOfTime, func(turn []Spending) { _ = json.NewEncoder(&spent.lines).Encode(SpentTurn{spender, turn}) })
	}
	return spent
}

// Keep adds the spending to that of the removed records. It does nothing once it has succeeded.
func (s *Spent) Keep() error {
	if s.lines.Len() == 0 {
		return nil
	}
	dir := filepath.Join(s.home, SpentFolder)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, time.Now().UTC().Format(spentLayout)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// One write does not mix with another process's. The first newline ends a line that a full disk has cut short.
	_, err = file.Write(append([]byte{'\n'}, s.lines.Bytes()...))
	if err = errors.Join(err, file.Close()); err == nil {
		s.lines.Reset()
	}
	return err
}

// readRemoved visits the turns of removed records, with what each spent from since and before until. A turn may come twice.
func readRemoved(home string, since, until time.Time, visit func(SpentTurn)) error {
	months, err := os.ReadDir(filepath.Join(home, SpentFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, month := range months {
		if err == nil && month.Name() >= since.UTC().Format(spentLayout) {
			err = readSpentFile(filepath.Join(home, SpentFolder, month.Name()), func(turn SpentTurn) {
				if turn.Spendings = between(turn.Spendings, since, until); len(turn.Spendings) > 0 {
					visit(turn)
				}
			})
		}
	}
	return err
}

func readSpentFile(path string, visit func(SpentTurn)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for lines := bufio.NewReader(file); err == nil; {
		var line []byte
		var turn SpentTurn
		if line, err = lines.ReadBytes('\n'); json.Unmarshal(line, &turn) == nil { // one that was cut short has been written again
			visit(turn)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
