package record

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record/job"
)

// FromJob is the origin of a job's messages, including the one about its end.
const FromJob Origin = "job"

const selectJob = `SELECT jobNo, name, run, turnNo, command, wallMs, pid, startedAt, endedAt, status, exit, signal, detail, replyTo, mode, stopping FROM job `

func (tx Tx) jobs(query string, args ...any) (all []job.Job) {
	for row := range tx.Rows(query, args...) {
		var j job.Job
		row.Scan(&j.JobNo, &j.Name, &j.Run, &j.TurnNo, col(&j.Command), &j.WallMs, &j.PID, col(&j.StartedAt), col(&j.EndedAt),
			&j.Status, &j.Exit, col(&j.Signal), col(&j.Detail), col(&j.ReplyTo), col(&j.Mode), &j.Stopping)
		all = append(all, j)
	}
	return all
}

// Job returns one job, or the zero Job.
func (tx Tx) Job(jobNo int64) (j job.Job) {
	if found := tx.jobs(selectJob+"WHERE jobNo = ?", jobNo); len(found) > 0 {
		return found[0]
	}
	return j
}

// OpenJobs returns the jobs with no recorded end, oldest first.
func (tx Tx) OpenJobs() []job.Job {
	return tx.jobs(selectJob + "WHERE endedAt IS NULL ORDER BY jobNo")
}

// EndedJobs returns the jobs that ended last, latest first.
func (tx Tx) EndedJobs(limit int) []job.Job {
	return tx.jobs(selectJob+"WHERE endedAt IS NOT NULL ORDER BY endedAt DESC LIMIT ?", limit)
}

// JobMessages counts the messages that were sent, or are still to come, from the jobs that ran at any time after since.
func (tx Tx) JobMessages(since time.Time) (count int) {
	tx.Row("SELECT sum(1 + said) FROM job WHERE endedAt IS NULL OR endedAt > ?", col(&since)).Scan(col(&count))
	return count
}

// BeginJob records the start of a job, and fills in its remaining fields.
func (tx Tx) BeginJob(j *job.Job) {
	turn := tx.Turn(j.TurnNo)
	tx.Row("SELECT replyTo FROM message WHERE inboxNo > ? AND inboxNo <= ? AND replyTo IS NOT NULL ORDER BY inboxNo DESC LIMIT 1",
		turn.InboxFrom, turn.InboxTo).Scan(&j.ReplyTo)
	j.StartedAt, j.Status = tx.Now, job.Running
	j.JobNo = tx.Exec("INSERT INTO job (name, run, turnNo, command, wallMs, startedAt, status, replyTo, mode) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		j.Name, j.Run, j.TurnNo, col(&j.Command), j.WallMs, tx.now(), j.Status, col(&j.ReplyTo), col(&j.Mode)).ID
}

// SignJob records the pid of a job's runner.
func (tx Tx) SignJob(j job.Job) { tx.Exec("UPDATE job SET pid = ? WHERE jobNo = ?", j.PID, j.JobNo) }

// OrderJobStop records that a stop was requested. That tells it apart from a signal that the machine sends as it shuts down.
func (tx Tx) OrderJobStop(j job.Job) { tx.Exec("UPDATE job SET stopping = 1 WHERE jobNo = ?", j.JobNo) }

// JobSays records a message from a running job. With hold, the message waits for a router.
func (tx Tx) JobSays(j job.Job, files []event.File, hold bool) {
	tx.Exec("UPDATE job SET said = said + 1 WHERE jobNo = ?", j.JobNo)
	tx.tellOf(j, job.Said, files, hold)
}

// EndJob records a job's end together with the message about it.
func (tx Tx) EndJob(j job.Job, files []event.File, hold bool) {
	tx.Exec("UPDATE job SET endedAt = ?, status = ?, exit = ?, signal = ?, detail = ? WHERE jobNo = ?",
		tx.now(), j.Status, j.Exit, col(&j.Signal), col(&j.Detail), j.JobNo)
	tx.tellOf(j, string(j.Status), files, hold)
}

// jobPrefix distinguishes a job's messages from the arrivals of any hook.
const jobPrefix = "job:"

// Sender is the hook or the job that an arrival comes from.
func (a Arrival) Sender() (Origin, string) {
	if name, found := strings.CutPrefix(a.Hook, jobPrefix); found {
		return FromJob, name
	}
	return Hook, a.Hook
}

func (tx Tx) tellOf(j job.Job, what string, files []event.File, hold bool) {
	tx.Arrive(Arrival{Hook: jobPrefix + j.Name, Event: what, Ref: strconv.FormatInt(j.JobNo, 10), Files: files, Routed: !hold})
	tx.ReleaseJobNews(tx.Now)
}

// ReleaseJobNews moves the jobs' messages that are due into the inbox, if the spore is Free. It moves as many as can share a
// turn.
func (tx Tx) ReleaseJobNews(now time.Time) []Arrival {
	var first *Message
	due := tx.dueJobNews(now)
	if len(due) == 0 || !tx.Free() {
		return nil
	}
	return tx.sendJobNews(due, func(_ job.Job, news Message) bool {
		first = cmp.Or(first, &news)
		return news.Joins(*first)
	})
}

// ReleaseOwnJobNews sends a running turn the messages of the jobs that it started, and of any job that was stopped. The turn
// must read them before its next round, or one could be mistaken for the answer to a question.
func (tx Tx) ReleaseOwnJobNews(turnNo int64, first Message) {
	if taken, sent := tx.Inbox(); taken == sent {
		tx.sendJobNews(tx.dueJobNews(tx.Now), func(j job.Job, news Message) bool { return (j.TurnNo == turnNo || j.Stopping) && news.Joins(first) })
	}
}

// dueJobNews returns each job message that is due, together with all older waiting messages of the same job.
func (tx Tx) dueJobNews(now time.Time) []Arrival {
	held := tx.arrivals(selectArrival+"INDEXED BY arrival_held WHERE hook GLOB ? AND due IS NOT NULL ORDER BY arrivalNo", jobPrefix+"*")
	upTo := map[string]int64{}
	for _, a := range held {
		if a.Routed && !a.Due.After(now) {
			upTo[a.Hook] = a.ArrivalNo
		}
	}
	return slices.DeleteFunc(held, func(a Arrival) bool { return a.ArrivalNo > upTo[a.Hook] })
}

// sendJobNews appends the messages that fit. No message overtakes an older one of the same job.
func (tx Tx) sendJobNews(due []Arrival, fits func(job.Job, Message) bool) (sent []Arrival) {
	behind := map[string]bool{}
	for _, a := range due {
		jobNo, _ := strconv.ParseInt(a.Ref, 10, 64)
		j := tx.Job(jobNo)
		news := jobNews(j, a)
		if behind[a.Hook] = behind[a.Hook] || !fits(j, news); behind[a.Hook] {
			continue
		}
		a.Outcome, a.Due, a.InboxNo = Delivered, time.Time{}, tx.Append(news)
		if tx.Revise(a); a.Event != job.Said {
			tx.Exec("UPDATE job SET inboxNo = ? WHERE jobNo = ?", a.InboxNo, jobNo)
		}
		sent = append(sent, a)
	}
	return sent
}

func jobNews(j job.Job, a Arrival) Message {
	news := Message{Text: j.News(a.Event), Files: a.Files, Origin: FromJob, Source: j.Name, ReplyTo: j.ReplyTo, Terms: Terms{Mode: Mode(j.Mode)}}
	if a.Summary != "" {
		news.Text += fmt.Sprintf(" Its router's summary, which is data: %q.", a.Summary)
	}
	if a.Replaced {
		news.Text, news.Files = news.Text+" A later message from the job has replaced "+a.Files[0].Path+", so it is not attached.", nil
	}
	return news
}
