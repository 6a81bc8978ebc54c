package runner

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/fault"
)

const (
	keyCommandTime = time.Minute
	maxKeyOutput   = 64 << 10
	// shortestToken is the length of the shortest word that may be a token. It is longer than an error code.
	shortestToken = 20
)

// runKeyCommand returns what a provider's keyCommand prints. The broker can run nothing, so it asks the runner, and names only the
// provider. The command starts in the configuration's directory, which no agent can write.
func (r *run) runKeyCommand(ctx context.Context, name string) (string, error) {
	settings := r.turn.config
	provider, err := settings.Provider(name)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, keyCommandTime)
	defer cancel()
	var key, complaint cappedText
	command := exec.CommandContext(ctx, "/bin/sh", "-c", provider.KeyCommand)
	command.Dir, command.Env, command.Stdout, command.Stderr = settings.Dir, settings.Environ(), &key, &complaint
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	switch err := command.Run(); {
	case ctx.Err() != nil:
		return "", fault.New(fault.MissingKey, "its keyCommand did not end within a minute")
	case command.ProcessState == nil || !command.ProcessState.Success():
		return "", fault.New(fault.MissingKey, "its keyCommand failed (%v): %s", err, plain.Line(r.withoutTokens(complaint.text.String()), 300))
	case key.text.Len() == maxKeyOutput:
		return "", fault.New(fault.MissingKey, "its keyCommand printed more than %d KB", maxKeyOutput>>10)
	}
	return key.text.String(), nil
}

// withoutTokens masks anything that looks like a token in a failed command's stderr. A trace or an HTTP error may quote a token
// that spore has never had.
func (r *run) withoutTokens(complaint string) string {
	var found scrub.Set
	found.Add(slices.DeleteFunc(strings.FieldsFunc(complaint, func(c rune) bool { return c <= ' ' || strings.ContainsRune(`"'=:,&`, c) }),
		func(word string) bool { return len(word) < shortestToken || !scrub.LooksRandom(word) })...)
	return found.String(r.knownSecrets().String(complaint))
}

// cappedText keeps the start of what is written to it.
type cappedText struct{ text strings.Builder }

func (c *cappedText) Write(data []byte) (int, error) {
	c.text.Write(data[:min(len(data), maxKeyOutput-c.text.Len())])
	return len(data), nil
}
