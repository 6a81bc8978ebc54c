package services

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/procgroup"
	"github.com/spore/spore/pkg/operate/deliver"
)

const (
	commandTimeout = time.Minute
	// maxCopied bounds the copies of all the files of one answer.
	maxCopied = 200 << 20
)

// command runs the owner's program, through no shell. What an agent wrote reaches it only on stdin and as files.
func (s sending) command(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "spore-delivery-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	p, files := s.parcel, filepath.Join(dir, "files")
	notes, err := s.copyFiles(files)
	if err != nil {
		return err
	}
	// Use files for stdin and stderr. A child that the program leaves behind would keep a pipe open.
	if err := os.WriteFile(filepath.Join(dir, "text"), []byte(strings.TrimRight(plain.Text(p.Text), "\n")+notes+"\n"), 0o600); err != nil {
		return err
	}
	input, err := os.Open(filepath.Join(dir, "text"))
	if err != nil {
		return err
	}
	defer input.Close()
	complaints, err := os.Create(filepath.Join(dir, "stderr"))
	if err != nil {
		return err
	}
	defer complaints.Close()

	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	program := exec.CommandContext(ctx, s.to.Command[0], s.to.Command[1:]...)
	program.Dir, program.Stdin, program.Stderr, program.Env = "/", input, complaints, environment(p, files)
	if err = procgroup.Run(program); err == nil {
		return nil
	} else if ctx.Err() != nil {
		err = errors.New("it did not end within a minute")
	}
	words, _ := io.ReadAll(io.NewSectionReader(complaints, 0, maxReply))
	return quoted{fmt.Errorf("the command failed: %w", err), string(words)}
}

// environment lists the program's variables one by one. So they are the same under a timer as in a shell, and include no
// key.
func environment(p *deliver.Parcel, files string) []string {
	outcome := "answer"
	if p.IsTrouble() {
		outcome = "failure"
	} else if p.IsQuestion() {
		outcome = "question"
	}
	return []string{
		"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + os.Getenv("HOME"),
		"SPORE_NAME=" + p.Workspace.Name, "SPORE_ORIGIN=" + string(p.Origin), "SPORE_SOURCE=" + p.Source,
		"SPORE_OUTCOME=" + outcome, "SPORE_DELIVERY=" + p.ID(), "SPORE_FILES=" + files,
	}
}

// copyFiles copies the turn's files for the program, so that the agent cannot replace them with links.
func (s sending) copyFiles(dir string) (notes string, err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	room := int64(maxCopied)
	for _, listed := range s.parcel.Turn.Deliverables {
		err := s.parcel.WithFile(listed.Path, room, func(file deliver.File) error {
			path := filepath.Join(dir, strings.TrimPrefix(listed.Path, s.parcel.Workspace.Outbox()+"/"))
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				return deliver.Permanent(errors.New("its directory cannot be made"))
			}
			copied, err := os.Create(path)
			if err != nil {
				return deliver.Permanent(errors.New("it cannot be copied"))
			}
			size, err := io.Copy(copied, file.Content)
			room -= size
			return errors.Join(err, copied.Close())
		})
		if deliver.IsPermanent(err) {
			notes += "\n" + deliver.NotSent(listed.Path, err)
		} else if err != nil {
			return "", err
		}
	}
	return strings.TrimRight(notes+"\n"+s.parcel.LeftOut(), "\n"), nil
}
