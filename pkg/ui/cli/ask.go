package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/spore/spore/pkg/fault"
)

// Asker puts questions on stderr, and reads the answers from a terminal on stdin.
type Asker struct{}

// Ask asks a question. An empty answer returns offered.
func (Asker) Ask(question, offered string) (string, error) {
	if offered != "" {
		question += " [" + offered + "]"
	}
	answer, err := readAnswer(func(line *term.Terminal) (string, error) {
		line.SetPrompt(question + " ")
		return line.ReadLine()
	})
	return cmp.Or(answer, offered), err
}

// AskSecret asks a question, and does not echo the answer.
func (Asker) AskSecret(question string) (string, error) {
	return readAnswer(func(line *term.Terminal) (string, error) { return line.ReadPassword(question + " ") })
}

// Say prints a line.
func (Asker) Say(text string) { Notef("%s", text) }

// readAnswer reads a line in raw mode. Ctrl-C is then only a key, so the terminal is always restored.
func readAnswer(read func(*term.Terminal) (string, error)) (string, error) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	line := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{byteByByte{os.Stdin}, os.Stderr}, "")
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = line.SetSize(width, height)
	}
	answer, err := read(line)
	_ = term.Restore(fd, before)
	if err != nil {
		fmt.Fprintln(os.Stderr)
		return "", fault.New(fault.Usage, "no answer was given")
	}
	return strings.TrimSpace(answer), nil
}

// byteByByte reads one byte at a time, so that what was typed ahead is left for the next question.
type byteByByte struct{ io.Reader }

func (b byteByByte) Read(into []byte) (int, error) { return b.Reader.Read(into[:min(len(into), 1)]) }
