package record

import (
	"time"

	"github.com/spore/spore/pkg/job"
)

// FromJob is the origin of what a job says, and of the news of its end.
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

// JobMessages counts what has been sent, or is still owed, by the jobs that ran at any time since then.
func (tx Tx) JobMessages(since time.Time) (count int) {
	tx.Row("SELECT sum(1 + said) FROM job WHERE endedAt IS NULL OR endedAt > ?", col(&since)).Scan(col(&count))
	return count
}

// BeginJob opens a job, and fills in the rest of it.
func (tx Tx) BeginJob(j *job.Job) {
	turn := tx.Turn(j.TurnNo)
	tx.Row("SELECT replyTo FROM message WHERE inboxNo > ? AND inboxNo <= ? AND replyTo IS NOT NULL ORDER BY inboxNo DESC LIMIT 1",
		turn.InboxFrom, turn.InboxTo).Scan(&j.ReplyTo)
	j.StartedAt, j.Status = tx.Now, job.Running
	j.JobNo = tx.Exec("INSERT INTO job (name, run, turnNo, command, wallMs, startedAt, status, replyTo, mode) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		j.Name, j.Run, j.TurnNo, col(&j.Command), j.WallMs, tx.now(), j.Status, col(&j.ReplyTo), col(&j.Mode)).ID
}

// SignJob names a job's runner.
func (tx Tx) SignJob(j job.Job) { tx.Exec("UPDATE job SET pid = ? WHERE jobNo = ?", j.PID, j.JobNo) }

// OrderJobStop tells a stop from a signal that the machine sends as it shuts down.
func (tx Tx) OrderJobStop(j job.Job) { tx.Exec("UPDATE job SET stopping = 1 WHERE jobNo = ?", j.JobNo) }

// JobSays puts a running job's message in the inbox.
func (tx Tx) JobSays(j job.Job, news Message) {
	tx.appendFrom(j, news)
	tx.Exec("UPDATE job SET said = said + 1 WHERE jobNo = ?", j.JobNo)
}

// EndJob records a job's end together with the message that tells of it.
func (tx Tx) EndJob(j job.Job, news Message) {
	tx.Exec("UPDATE job SET endedAt = ?, status = ?, exit = ?, signal = ?, detail = ?, inboxNo = ? WHERE jobNo = ?",
		tx.now(), j.Status, j.Exit, col(&j.Signal), col(&j.Detail), tx.appendFrom(j, news), j.JobNo)
}

func (tx Tx) appendFrom(j job.Job, news Message) int64 {
	news.Origin, news.Source, news.ReplyTo, news.Mode = FromJob, j.Name, j.ReplyTo, Mode(j.Mode)
	return tx.Append(news)
}
