package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// by makes an input with lines of shell.
func by(lines string) func(site, int) error {
	return func(s site, _ int) error { return s.prepared(lines) }
}

// numbered makes an input of so many files, with each one's number for # in its path and its text.
func numbered(path, text string) func(site, int) error {
	return func(s site, n int) (err error) {
		for i := 1; i <= n && err == nil; i++ {
			number := strings.NewReplacer("#", strconv.Itoa(i))
			err = s.writeFile(number.Replace(path), number.Replace(text))
		}
		return err
	}
}

func all(steps ...func(site, int) error) func(site, int) error {
	return func(s site, n int) (err error) {
		for _, step := range steps {
			if err == nil {
				err = step(s, n)
			}
		}
		return err
	}
}

// copySpore gives the home so many copies of one, under a pattern for their paths, each with a turn of its own.
func copySpore(pattern string) func(site, int) error {
	return func(s site, n int) (err error) {
		for i := 1; i <= n && err == nil; i++ {
			path := fmt.Sprintf(pattern, i)
			name := filepath.Base(path)
			if err = os.CopyFS(filepath.Join(s.home, ".spore", path), os.DirFS(filepath.Join(s.home, ".spore/one"))); err == nil {
				err = s.writeRecord(name, func(tx record.Tx) { tx.Exec("UPDATE turn SET turnId = ?", name) })
			}
		}
		return err
	}
}

// writeRecord commits to a spore's record as a runner would. Taking 10,000 real turns would take minutes.
func (s site) writeRecord(name string, body func(record.Tx)) error {
	ws, err := workspace.Find(filepath.Join(s.home, ".spore"), name)
	if err != nil {
		return err
	}
	rec, err := record.Open(ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	if err = rec.Write(body); err == nil {
		_, err = rec.Summarize()
	}
	return err
}

// pastTurns adds turns until there are n, and leaves the last nine in the context, as if the rest were compacted.
func pastTurns(s site, n int) error {
	return s.writeRecord("one", func(tx record.Tx) {
		text := newProse()
		for turnNo := 2; turnNo <= n; turnNo++ {
			if turnNo == n-8 {
				tx.SetContext(0, record.Context{First: tx.LastEntry() + 1})
			}
			id := fmt.Sprint("past", turnNo)
			made := change.Change{Dir: filepath.Join(s.home, "work"), Path: id, Kind: change.Added, After: change.State{Mode: syscall.S_IFDIR | 0o755}}
			tx.AddChange(pastTurn(tx, id, text), 1, made, record.Pending)
		}
	})
}

// pastTurn has a message, a command that makes a connection, and an answer.
func pastTurn(tx record.Tx, id string, text prose) record.Run {
	m := record.Message{Origin: "cli", Text: text.words(20)}
	m.InboxNo = tx.Append(m)
	turn := record.Turn{TurnID: id, Model: "lab/m1", Confinement: "contained"}
	tx.BeginTurn(&turn, m)
	run := turn.Run()
	tx.Take(run, m.InboxNo)
	tx.Say(run, 0, record.MessageEntry, message.Message{Role: message.User, Text: m.Text})
	call, result, answer := message.Call{ID: id, Name: "exec", Args: `{"command": "curl https://example.org"}`}, text.words(100), text.words(100)
	charge := protocol.Charge{Model: turn.Model, Usage: message.Usage{Input: 1000, Output: 100}, Cost: 11}

	tx.Emit(run, event.Round{Index: 1})
	tx.Charge(run, charge)
	tx.Say(run, 1, record.MessageEntry, message.Message{Role: message.Assistant, Calls: []message.Call{call}})
	row := tx.BeginCall(run, 1, protocol.ToolCall{No: 1, Call: call})
	tx.Emit(run, event.ToolStart{Name: call.Name, Args: call.Args, CallID: id, CallNo: 1, Title: "curl", Category: "execute"})
	connection := protocol.Connection{No: 1, Allowed: true}
	connection.Host, connection.Port = "example.org", 443
	tx.Emit(run, connection)
	tx.EndCall(row, protocol.ToolResult{Outcome: "ok"}, time.Second)
	tx.Emit(run, event.ToolEnd{Name: call.Name, CallID: id, CallNo: 1, Outcome: "ok", Result: result})
	tx.Say(run, 1, record.MessageEntry, message.Message{Role: message.ToolRole, CallID: id, Text: result})

	tx.Emit(run, event.Round{Index: 2})
	tx.Emit(run, event.Stream{Kind: "message", Text: answer[:len(answer)/2]})
	tx.Emit(run, event.Stream{Kind: "message", Text: answer[len(answer)/2:]})
	tx.Charge(run, charge)
	tx.Say(run, 2, record.MessageEntry, message.Message{Role: message.Assistant, Text: answer})
	tx.Emit(run, event.Complete{Output: answer, Rounds: 2, StopReason: "answer"})
	tx.EndTurn(turn.TurnNo, record.Ending{StopReason: "answer", Output: answer})
	return run
}

func waitingMessages(s site, n int) error {
	return s.writeRecord("one", func(tx record.Tx) {
		for i := range n {
			tx.Append(record.Message{Origin: "cli", Text: fmt.Sprint("message ", i)})
		}
	})
}

// projectFiles gives each directory a .gitignore, as a monorepo's packages have.
func projectFiles(s site, n int) error {
	err := s.writeTree("work", n)
	modules, _ := filepath.Glob(filepath.Join(s.home, "work/package*/module*"))
	for _, dir := range modules {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("/dist\n*.tmp\n"), 0o600))
	}
	return err
}
