package spawner

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/ui/cli"
)

// maxPiped is the size of the largest file that a message may have attached.
const maxPiped = 2 << 30

// FromShell runs a sub-agent outside any turn, and saves its answer if the flags name a file. stateDir is spore's state directory.
func (f Flags) FromShell(stateDir string) *cell.Result {
	result := &cell.Result{Report: cell.Report{Precursor: strings.TrimSuffix(filepath.Base(f.Precursor), filepath.Ext(f.Precursor))}}
	if err := f.fromShell(stateDir, result); err != nil {
		result.Fail(cell.Refused, err)
	}
	result.Attach = f.Attach
	return result
}

func (f Flags) fromShell(stateDir string, result *cell.Result) (err error) {
	if f.Dir != "" {
		return fault.New(fault.Usage, "--ws works only in a turn").Hint("outside a turn, the sub-agent makes its own directory; send files with --attach")
	}
	if f.Detach {
		return fault.New(fault.Usage, "--detach works only in a turn").Hint("outside a turn, use the shell's &")
	}
	if f.Answer == "" {
		return f.ask(stateDir, "", result)
	}
	answer, err := f.openAnswer()
	if err != nil {
		return err
	}
	defer answer.Root.Close()
	answer.Await(result, func(stamp string) { err = f.ask(stateDir, stamp, result) })
	return err
}

func (f Flags) ask(stateDir, stamp string, result *cell.Result) (err error) {
	item := cell.LineItem{ID: cmp.Or(strings.Join(f.Attach, " "), f.Answer, f.Prompt, "stdin"), Stamp: stamp}
	if f.Prompt != "" || len(f.Attach) == 0 {
		if item.PromptName, item.Prompt, err = f.prompt(); err != nil {
			return err
		}
	}
	for _, name := range f.Attach {
		file, err := openAttachment(name)
		if err != nil {
			return err
		}
		defer file.Close()
		item.Files = append(item.Files, cell.LineFile{Name: []byte(name), Path: fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())})
	}
	reply, err := newLine(stateDir, f).run(item)
	for _, note := range reply.Notes {
		cli.Notef("spore-spawn: %s", note)
	}
	if err == nil {
		*result = reply.Result
	}
	return err
}

func (f Flags) prompt() (name string, data []byte, err error) {
	name, file := "stdin", os.Stdin
	if f.Prompt != "" && f.Prompt != "-" {
		if file, err = os.Open(f.Prompt); err != nil {
			return "", nil, textfile.OpenError(f.Prompt, err)
		}
		defer file.Close()
		name = f.Prompt
	} else if f.Prompt == "" && cli.IsTerminal(file) {
		return "", nil, fault.New(fault.Usage, "there is no prompt").Hint("pipe one in, or give --prompt FILE or --attach FILE")
	}
	data, err = textfile.ReadAll(name, file, cell.MaxLinePrompt)
	return name, data, err
}

// openAttachment opens a file to attach. It copies a pipe, such as the shell's <(...), into a file with no name.
func openAttachment(name string) (*os.File, error) {
	info, err := os.Stat(name)
	if err == nil && (info.IsDir() || info.Mode()&os.ModeDevice != 0) {
		return nil, fault.New(fault.Usage, "%s is not a file", name).Hint("attach files one by one, or as an archive")
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, textfile.OpenError(name, err)
	} else if info != nil && info.Mode().IsRegular() {
		return file, nil
	}
	defer file.Close()
	spool, err := os.CreateTemp("", "spore-")
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot hold %s: %w", name, err).Hint("set TMPDIR, or attach a file")
	}
	_ = os.Remove(spool.Name())
	size, err := io.Copy(spool, io.LimitReader(file, maxPiped+1))
	if size > maxPiped {
		err = textfile.TooLarge(name, maxPiped)
	}
	if err != nil {
		_ = spool.Close()
		return nil, err
	}
	return spool, nil
}

// openAnswer opens the place of the answer. If the path is a link to an existing answer, it follows the link wherever it leads.
// Nothing is ever written through a link.
func (f Flags) openAnswer() (none cell.Answer, err error) {
	if strings.HasSuffix(f.Answer, "/") {
		return none, fault.New(fault.Usage, "--answer %s names a directory", f.Answer).Hint("name a file in it")
	}
	if f.answerIsInput() {
		return none, fault.New(fault.Usage, "--answer %s is also an input, so it would be mistaken for the answer", f.Answer).Hint("name a new file, such as out/NAME.md")
	}
	path := f.Answer
	if target, err := os.Readlink(path); err == nil {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return none, fault.New(fault.Usage, "--answer %s is a link to %s, which leads to no file", f.Answer, target).Hint("remove the link, or name the file itself")
		}
	}
	dir, name := filepath.Split(path) // Dir would clean link/.. to the directory that the link is in
	dir = cmp.Or(dir, ".")
	_ = os.MkdirAll(dir, 0o777) // a failure is reported when the directory is opened
	root, err := os.OpenRoot(dir)
	if err != nil {
		return none, textfile.OpenError("--answer "+f.Answer, err)
	}
	return cell.Answer{Root: root, Name: name, Shown: f.Answer}, nil
}

func (f Flags) answerIsInput() bool {
	answer, err := os.Stat(f.Answer)
	return err == nil && slices.ContainsFunc(append([]string{f.Precursor, f.Prompt}, f.Attach...), func(path string) bool {
		input, err := os.Stat(path)
		return err == nil && os.SameFile(answer, input)
	})
}
