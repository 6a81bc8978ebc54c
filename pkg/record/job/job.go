// Package job defines a job, and the requests that $SPORE_JOB may make of a runner.
package job

import (
	"path/filepath"
	"time"
)

// Status is whether a job runs, or how it ended.
type Status string

// The statuses.
const (
	Running     Status = "running"
	Ended       Status = "ended"       // by itself, with any exit status
	Walled      Status = "walled"      // at its time limit
	Stopped     Status = "stopped"     // by a person, a pause or the agent
	Interrupted Status = "interrupted" // its runner died, or the machine stopped
	Failed      Status = "failed"      // it could not start, or free disk space ran too low
)

// The files of a job's directory.
const (
	OutputFile   = "output.log"
	ProgressFile = "progress"
)

// The limits on what a job is given and says.
const (
	MaxCommandBytes = 64 << 10
	MaxSayBytes     = 64 << 10
)

// Job is a command that outlives the turn that started it.
type Job struct {
	JobNo     int64     `json:"jobNo"`
	Name      string    `json:"name"`
	Run       string    `json:"run"`
	TurnNo    int64     `json:"turnNo"`
	Command   []string  `json:"command"`
	WallMs    int64     `json:"wallMs"`
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	End
	// Progress is the last line of the job's progress file. It is not on record.
	Progress string `json:"progress,omitempty"`
	// ReplyTo is the address of the turn that started the job, so that whoever asked for the work hears of it.
	ReplyTo string `json:"-"`
	// Mode is also that turn's, so that a job cannot be used to avoid approvals.
	Mode     string `json:"-"`
	Stopping bool   `json:"-"`
}

// End is what became of a job.
type End struct {
	Status Status `json:"status"`
	Exit   *int   `json:"exit,omitempty"`
	Signal int    `json:"signal,omitempty"`
	// Detail is the limit or the failure that ended the job.
	Detail string `json:"detail,omitempty"`
}

// Dir is the one directory that the job may write, relative to data/.
func (j Job) Dir() string { return filepath.Join("jobs", j.Name) }

// Wall is how long it may take.
func (j Job) Wall() time.Duration { return time.Duration(j.WallMs) * time.Millisecond }

// The methods of the runner's socket in the sandbox. A turn may call the first three, and a job the last.
const (
	MethodStart = "job.start" // Request, giving a Job
	MethodStop  = "job.stop"  // a name, giving []Job
	MethodList  = "job.list"  // giving []Job
	MethodSay   = "job.say"   // a text
)

// Request asks for a job.
type Request struct {
	Name string `json:"name"`
	// Command is a program with its arguments or, if it is one word, a line for the shell.
	Command []string `json:"command"`
	// Wall is the time limit. Zero means the most that the definition's jobs field allows.
	Wall time.Duration `json:"wall,omitempty"`
}
