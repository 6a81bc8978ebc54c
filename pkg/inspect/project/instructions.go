package project

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/sandbox"
)

const (
	maxInstructionsFile = 1 << 20
	// maxImportDepth is the same as Claude Code's limit.
	maxImportDepth = 5
	// maxImports bounds the words after an @ that are looked up as files.
	maxImports = 200
)

var errUnseen = errors.New("it is hidden from the agent, or outside the project")

// instructions gathers a directory's file of instructions, and the files that it imports.
type instructions struct {
	inspection.Instructions
	root   string
	hidden []string
	// tried holds the paths that have been looked up, and what they led to.
	tried map[string]bool
	room  int
}

// Instructions reads the first of inspection.InstructionFiles that a directory of the project has.
// It follows a link or an import only to a file of the project that is not hidden.
func Instructions(root, dir string, hidden []string) (inspection.Instructions, error) {
	in := instructions{root: root, hidden: hidden, tried: map[string]bool{}, room: inspection.MaxInstructions}
	for _, name := range inspection.InstructionFiles {
		path := filepath.Join(dir, name)
		actual, text, err := in.read(path)
		switch {
		case errors.Is(err, errUnseen):
			in.leaveOut(path, err.Error())
		case err != nil:
			return in.Instructions, err
		case text != "":
			in.add(path, text)
			if filepath.Base(name) == "CLAUDE.md" { // AGENTS.md has no imports
				in.addImports(actual, text, 1)
			}
			return in.Instructions, nil
		}
	}
	return in.Instructions, nil
}

func (in *instructions) name(path string) string { return strings.TrimPrefix(path, in.root+"/") }

func (in *instructions) leaveOut(path, why string) {
	in.LeftOut = append(in.LeftOut, inspection.LeftOut{Path: in.name(path), Why: why})
}

// read returns no text for a path that is missing, is not a file, or has been read already.
func (in *instructions) read(path string) (actual, text string, err error) {
	if !sandbox.Within(filepath.Clean(path), in.root) {
		return "", "", errUnseen
	}
	if actual, err = filepath.EvalSymlinks(path); err != nil || in.tried[actual] {
		return "", "", nil //nolint:nilerr // an @ before a word is more often no path at all
	}
	in.tried[actual] = true
	if !sandbox.Within(actual, in.root) || slices.ContainsFunc(in.hidden, func(hidden string) bool { return sandbox.Within(actual, hidden) }) {
		return "", "", errUnseen
	}
	if actual == in.root {
		return "", "", nil
	}
	content, err := beneath.ReadFile(in.root, in.name(actual), maxInstructionsFile)
	switch {
	case errors.Is(err, unix.EFBIG):
		return "", "", textfile.TooLarge(actual, maxInstructionsFile)
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.EISDIR):
		return "", "", nil
	case err != nil:
		return "", "", textfile.OpenError(actual, err)
	}
	text, err = textfile.Text(fault.Usage, actual, content)
	return actual, strings.TrimSpace(text), err
}

func (in *instructions) add(path, text string) {
	file := inspection.InstructionFile{Path: in.name(path), Text: text, Cut: len(text) > in.room}
	if file.Cut {
		file.Text = plain.Head(text, in.room)
		// Cut between words, because the runner could not recognise half of a secret.
		file.Text = file.Text[:max(0, strings.LastIndexAny(file.Text, " \n"))]
		in.leaveOut(path, "instructions are cut at "+units.FormatSize(inspection.MaxInstructions)+", and the model is told to read the rest")
	}
	in.room = max(0, in.room-len(text))
	in.Files = append(in.Files, file)
}

func (in *instructions) addImports(from, text string, depth int) {
	for _, written := range imports(text) {
		path := written
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			path = filepath.Join(filepath.Dir(from), path)
		}
		if in.tried["@"+path] || len(in.tried) > 2*maxImports {
			continue
		}
		in.tried["@"+path] = true
		switch actual, text, err := in.read(path); {
		case errors.Is(err, errUnseen) && filepath.IsAbs(written) && filepath.Ext(path) != ".md": // an alias of a bundler, such as @/components
		case err != nil:
			in.leaveOut(path, err.Error())
		case text != "" && depth > maxImportDepth:
			in.leaveOut(path, "it is imported through too many files")
		case text != "":
			in.add(path, text)
			in.addImports(actual, text, depth+1)
		}
	}
}

// imports lists the words of Markdown that start with @, outside code.
func imports(text string) (paths []string) {
	var fence string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch {
		case fence != "":
			if strings.HasPrefix(line, fence) {
				fence = ""
			}
			continue
		case strings.HasPrefix(line, "~~~"), strings.HasPrefix(line, "```") && !strings.Contains(strings.TrimLeft(line, "`"), "`"):
			fence = line[:len(line)-len(strings.TrimLeft(line, line[:1]))]
			continue
		}
		for i, span := range strings.Split(strings.ReplaceAll(line, `\ `, "\x00"), "`") {
			for word := range strings.FieldsSeq(span) {
				path, found := strings.CutPrefix(strings.TrimLeft(word, "(*"), "@")
				path, _, _ = strings.Cut(strings.TrimRight(path, ".,;:!?)*"), "#")
				if found && i%2 == 0 && path != "" {
					paths = append(paths, strings.ReplaceAll(path, "\x00", " "))
				}
			}
		}
	}
	return paths
}
