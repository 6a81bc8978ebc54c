package record

import (
	"bytes"
	"encoding/json"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/workspace"
)

// Summary is a spore's current state, in brief.
type Summary struct {
	// Last is the latest turn, with only the start of its output.
	Last Turn `json:"last"`
	// Title is the start of the first message.
	Title   string `json:"title,omitempty"`
	Waiting int64  `json:"waiting"`
	LastSeq int64  `json:"lastSeq"`
	// Firings holds the latest of each schedule.
	Firings map[string]Firing `json:"firings,omitempty"`
	// NextDelivery is zero if none is pending.
	NextDelivery time.Time `json:"nextDelivery,omitzero"`
	// NextRelease is zero if no webhook request is waiting.
	NextRelease time.Time `json:"nextRelease,omitzero"`
	Work        WorkTally `json:"work,omitzero"`
	// OpenJobs numbers the jobs with no recorded end.
	OpenJobs []int64 `json:"openJobs,omitempty"`
	// Concerns means that the record may hold more for a person to see, such as a failed delivery.
	Concerns bool `json:"concerns,omitempty"`
	// Proposals are the open proposals, and Approvals the requests that the running turn waits on.
	Proposals []proposal.Proposal   `json:"proposals,omitempty"`
	Approvals []event.ApprovalAsked `json:"approvals,omitempty"`
	// Spent is every Spending of the record, if there are only a few.
	Spent json.RawMessage `json:"spent,omitempty"`
}

// cachedSummary is the first line of the workspace's SummaryFile. It is valid until the bell next rings. It also becomes
// invalid if the database's file changes without a ring, as happens when the file is damaged.
type cachedSummary struct {
	Version int `json:"version"`
	// Titled is false in the cache of a release that kept no title.
	Titled bool       `json:"titled"`
	Stamp  bell.Stamp `json:"stamp"`
	File   fileStamp  `json:"file"`
	// Damage is the damage that a reader has found in this version of the file.
	Damage *fault.Error `json:"damage,omitempty"`
	Summary
}

// fileStamp changes whenever the database's file is written or replaced.
type fileStamp struct {
	Size    int64 `json:"size"`
	Changed int64 `json:"changed"`
}

func stampFile(ws workspace.Workspace) fileStamp {
	var stat unix.Stat_t
	_ = unix.Stat(ws.Path(workspace.State), &stat)
	return fileStamp{stat.Size, stat.Ctim.Nano()}
}

func (r *Record) newSummary() cachedSummary {
	return cachedSummary{Version: Version, Titled: true, Stamp: r.Bell.Stamp(), File: stampFile(r.Workspace)}
}

// readSummary reads the cache, and reports whether it is valid for this version of the database's file.
func readSummary(ws workspace.Workspace, file fileStamp) (cached cachedSummary, holds bool) {
	holds = json.Unmarshal(firstLine(ws.Path(workspace.SummaryFile)), &cached) == nil && cached.Version == Version && cached.Titled &&
		cached.File == file && cached.Stamp != 0 && cached.Stamp == bell.StampAt(ws.Path(workspace.BellFile))
	return cached, holds
}

func (c cachedSummary) write(ws workspace.Workspace) {
	if file, err := os.OpenFile(ws.Path(workspace.SummaryFile), os.O_WRONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o600); err == nil {
		line, _ := json.Marshal(c)
		_, _ = file.Write(append(line, '\n')) // in place, as a rename would have some file systems flush it
		_ = file.Close()
	}
}

// closeDatabase keeps the cache valid. Closing may move the WAL into the database's file, which changes the file but not its
// data.
func (r *Record) closeDatabase() {
	before := stampFile(r.Workspace)
	r.db.Close()
	if after := stampFile(r.Workspace); after != before {
		if cached, holds := readSummary(r.Workspace, before); holds {
			cached.File = after
			cached.write(r.Workspace)
		}
	}
}

const summaryOutputRunes, titleRunes = 500, 80

// Title is the start of the first message.
func (tx Tx) Title() (text string) {
	tx.Row("SELECT substr(text, 1, 1000) FROM message WHERE origin <> ? ORDER BY inboxNo LIMIT 1", Compacting).Scan(col(&text))
	return plain.Line(text, titleRunes)
}

// Summarize returns a spore's summary. It opens the database only if that has changed since the last call, so a listing or a
// tick can cover a thousand spores quickly.
func Summarize(ws workspace.Workspace) (Summary, error) {
	if cached, holds := readSummary(ws, stampFile(ws)); holds && cached.Damage != nil {
		return Summary{}, cached.Damage
	} else if holds {
		return cached.Summary, nil
	}
	record, err := Open(ws)
	if err != nil {
		return Summary{}, err
	}
	defer record.Close()
	return record.Summarize()
}

// firstLine takes three system calls where os.ReadFile takes ten, which shows in a listing of a thousand spores.
func firstLine(path string) (content []byte) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var block [4096]byte
	for {
		n, _ := unix.Read(fd, block[:])
		part, _, ended := bytes.Cut(block[:max(n, 0)], []byte("\n"))
		if content = append(content, part...); ended || n <= 0 {
			return content
		}
	}
}

// Summarize reads the summary, and caches it for the next caller.
func (r *Record) Summarize() (Summary, error) {
	cached := r.newSummary()
	err := r.Read(func(tx Tx) {
		taken, sent := tx.Inbox()
		cached.Summary = Summary{Last: tx.LastTurn(), Title: tx.Title(), Waiting: sent - taken, LastSeq: tx.LastSeq()}
		cached.Firings, cached.NextDelivery = tx.LatestFirings(), tx.NextDelivery()
		cached.NextRelease, cached.Spent = tx.NextRelease(), tx.briefSpending(r.Workspace, cached.Last)
		cached.Concerns = tx.hasConcerns()
		cached.Work = tx.TallyWork()
		if cached.Proposals = tx.OpenProposals(); cached.Last.Open() {
			cached.Approvals = tx.PendingApprovals()
		}
		for _, open := range tx.OpenJobs() {
			cached.OpenJobs = append(cached.OpenJobs, open.JobNo)
		}
	})
	cached.Last.Output = plain.Head(cached.Last.Output, summaryOutputRunes)
	// A runner can die between a commit and its ring, so an open turn is never cached.
	if err == nil && !cached.Last.Open() {
		cached.write(r.Workspace)
	}
	return cached.Summary, err
}
