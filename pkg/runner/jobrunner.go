package runner

import (
	"context"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/job"
	"github.com/spore/spore/pkg/record/jobs"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// JobVerb is the hidden subcommand of spore that calls JobMain, with the arguments of sibling.RunnerVerb and the job's number.
const JobVerb = "__job"

// jobTailBytes is how much of the end of a job's output comes with the message that it has ended.
const jobTailBytes = 2000

// JobMain is a job's runner. It holds the job's lock, which it inherits, until it exits. It calls route after it has stored a
// message for a router.
func JobMain(ws workspace.Workspace, jobNo int64, route func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	syscall.CloseOnExec(lockDescriptor)
	closeAll(withholdInherited())
	_, _ = io.Copy(io.Discard, os.Stdin) // the turn closes it once the job is on record
	rec, err := record.Open(ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	var j job.Job
	if err := rec.Read(func(tx record.Tx) { j = tx.Job(jobNo) }); err != nil || j.PID != os.Getpid() {
		return err
	}
	settings, err := config.Load()
	if err != nil {
		return err
	}
	output := &jobOutput{room: settings.LargestFile}
	post := jobSender{ws, settings, j.Name, route}
	exit, err := runJob(ctx, rec, post, j, output)
	end := job.End{Status: job.Ended, Exit: &exit.Code, Signal: exit.Signal, Detail: string(exit.Limit)}
	switch {
	case err != nil && ctx.Err() != nil:
		end = job.End{Status: job.Interrupted}
	case err != nil:
		end = job.End{Status: job.Failed, Detail: err.Error()}
	case exit.Limit == sandbox.TimeLimit:
		end.Status, end.Detail = job.Walled, ""
	}
	routed := ctx.Err() == nil && post.routed() // skip the router after a stop, since whoever stopped the job is waiting
	if _, err := jobs.End(rec, jobNo, end, jobs.Output{Cut: output.cut, Tail: output.tail}, routed); err != nil {
		return err
	}
	return post.announce(ctx, routed)
}

// jobSender delivers a job's messages to its spore.
type jobSender struct {
	ws       workspace.Workspace
	settings *config.Config
	name     string
	route    func(context.Context) error
}

func (p jobSender) routed() bool {
	def, err := definition.Load(p.ws.Path(workspace.Definition))
	return err == nil && def.Jobs.MaxWait > 0 && p.ws.HasRouter(string(record.FromJob), p.name)
}

// announce passes on a message that is already on record. If that fails, a tick does it later.
func (p jobSender) announce(ctx context.Context, routed bool) error {
	if routed {
		return p.route(ctx)
	}
	return wakeForJob(p.ws, p.settings)
}

func runJob(ctx context.Context, rec *record.Record, post jobSender, j job.Job, output *jobOutput) (sandbox.Exit, error) {
	if err := output.create(rec.Workspace, j); err != nil {
		return sandbox.Exit{}, err
	}
	defer output.file.Close()
	argv, dir := j.Command, filepath.Join(workspace.Data, j.Dir())
	if len(argv) == 1 {
		argv = sandbox.Shell(argv[0])
	}
	return RunCommand(ctx, rec, post.settings, Command{
		Kind: "job", Name: j.Name, Argv: argv, Wall: j.Wall(), Writes: []string{dir},
		Env: []string{"SPORE_JOB_DIR=" + rec.Workspace.Path(dir)}, Stdout: output, Stderr: output,
		job: &runningJob{j, post},
	})
}

// runningJob is what a lone command needs to be a job.
type runningJob struct {
	job.Job
	post jobSender
}

// say lets a job send its spore a message before it ends.
func (d caller) say(_ context.Context, text string) (none rpc.None, err error) {
	r, j := d.run, d.run.command.job
	switch {
	case strings.TrimSpace(text) == "":
		return none, fault.New(fault.Usage, "the message is empty")
	case len(text) > job.MaxSayBytes:
		return none, fault.New(fault.TooLarge, "that is past the limit of %s", units.FormatSize(job.MaxSayBytes)).Hint("write it to a file, and say where")
	}
	routed := j.post.routed()
	err = r.turn.rec.WriteSynced(func(tx record.Tx) {
		if tx.Fail(admitJobMessage(tx, r.def.Jobs)); tx.Failed() {
			return
		}
		// A job may repeat what it read on the web, so its words arrive as data.
		file, err := jobs.Attach(r.turn.ws, "job-"+newID()+".txt", r.knownSecrets().String(text))
		tx.Fail(err)
		tx.JobSays(j.Job, file, routed)
	})
	if err == nil {
		_ = j.post.announce(r.ctx, routed) // the message is safe, and the job's end wakes the spore again
	}
	return none, err
}

// jobOutput writes a job's output to a file, until the file reaches the size limit. It always keeps the end of the output in
// memory.
type jobOutput struct {
	file *os.File
	room int64
	tail []byte
	cut  bool
}

// create makes a new output file. It never opens an existing one, which an agent may have made a link or a FIFO.
func (o *jobOutput) create(ws workspace.Workspace, j job.Job) error {
	data, err := os.OpenRoot(ws.Path(workspace.Data))
	if err != nil {
		return err
	}
	defer data.Close()
	name := filepath.Join(j.Dir(), job.OutputFile)
	_ = data.Remove(name)
	if o.file, err = data.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err != nil {
		return textfile.OpenError(filepath.Join(workspace.Data, name), err)
	}
	return nil
}

func (o *jobOutput) Write(data []byte) (int, error) {
	written, _ := o.file.Write(data[:min(int64(len(data)), o.room)])
	if o.room -= int64(written); written < len(data) {
		o.room, o.cut = 0, true
	}
	o.tail = append(o.tail, data[max(0, len(data)-jobTailBytes):]...)
	o.tail = o.tail[max(0, len(o.tail)-jobTailBytes):]
	return len(data), nil
}
