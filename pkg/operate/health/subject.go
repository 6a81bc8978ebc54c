package health

import (
	"runtime"

	"github.com/spore/spore/pkg/base/parallel"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Subject is what has been read of one workspace. A listing and a check share it, so that each file is read once.
type Subject struct {
	workspace.Workspace
	Summary record.Summary
	// Definition is nil if it cannot be read.
	Definition *definition.Definition
	// Running means that a runner holds the lock, and PID is its process. An open turn without a runner has crashed.
	Running bool
	PID     int
	// Damage is why the record or the definition cannot be read.
	Damage *fault.Error
}

// Read reads one workspace.
func Read(ws workspace.Workspace) *Subject {
	s := &Subject{Workspace: ws}
	if def, err := definition.Load(ws.Path(workspace.Definition)); err == nil {
		s.Definition = def
	} else {
		s.Damage = fault.From(err, fault.BadDefinition)
	}
	if err := s.readRecord(); err != nil {
		s.Damage = lookup.RecordProblem(ws, err)
	}
	return s
}

// ReadEach reads several workspaces in parallel.
func ReadEach(spaces []workspace.Workspace) []*Subject {
	subjects := make([]*Subject, len(spaces))
	parallel.Each(len(spaces), runtime.GOMAXPROCS(0), func(i int) { subjects[i] = Read(spaces[i]) })
	return subjects
}

func (s *Subject) readRecord() (err error) {
	// A free lock does not prove a crash, because the turn may just have ended. So read again, and see if it is still open.
	for suspect := ""; ; {
		if s.Summary, err = record.Summarize(s.Workspace); err != nil {
			return err
		}
		last := s.Summary.Last
		if !last.Open() && s.Summary.Waiting == 0 {
			return nil
		}
		if holder, held := s.Holder(); held {
			s.Running, s.PID = true, holder.PID
			return nil
		}
		if !last.Open() || last.TurnID == suspect {
			return nil
		}
		suspect = last.TurnID
	}
}
