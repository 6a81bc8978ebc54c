package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record/workspace"
)

func badPrecursor(err error) error {
	failure := *fault.From(err, fault.BadPrecursor)
	if failure.Type != fault.DiskFull {
		failure.Type = fault.BadPrecursor
	}
	return &failure
}

// LoadPrecursor reads from precursors/, which the agent can fill but not replace.
func LoadPrecursor(ctx context.Context, ws workspace.Workspace, spore *definition.Definition, name string) (*definition.Definition, error) {
	const extension = ".cmk"
	dir := ws.Path(workspace.Precursors)
	name = strings.TrimSuffix(strings.TrimPrefix(name, workspace.Precursors+"/"), extension)
	if err := names.Check(name); err != nil {
		return nil, err
	}
	file := filepath.Join(workspace.Precursors, name+extension)
	text, err := textfile.ReadIn(dir, name+extension, frontmatter.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		missing := fault.New(fault.NotFound, "there is no %s", file).Hint("write it first, as reference.md shows")
		known := slices.DeleteFunc(firstNames(dir), func(name string) bool { return !strings.HasSuffix(name, extension) })
		if nearest, near := suggest.Nearest(name+extension, known); near {
			missing = missing.Hint("did you mean %s?", strings.TrimSuffix(nearest, extension))
		}
		return nil, missing
	}
	if err != nil {
		return nil, err
	}
	def := new(definition.Definition)
	if err := inspection.Parse(ctx, inspection.ParsePrecursor, inspection.Text{Name: file, Content: text}, def); err != nil {
		return nil, err
	}
	def.Text = string(text)
	return def, def.Beneath(spore)
}

// firstNames lists only the first names in a directory, since an agent can fill it.
func firstNames(path string) []string {
	const most = 1000
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	found, _ := dir.Readdirnames(most)
	slices.Sort(found)
	return found
}

func promptSize(files []*os.File) (int64, error) {
	if len(files) == 1 {
		if info, err := files[0].Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size(), nil
		}
	}
	return 0, fault.New(fault.Usage, "the prompt is not a regular file")
}

func readPrompt(file *os.File) (string, error) {
	data, err := textfile.ReadAll("the prompt", file, maxPrompt)
	if err != nil {
		return "", err
	}
	return DecodePrompt("the prompt", data)
}

// DecodePrompt gives the text of a sub-agent's prompt, however an editor saved it.
func DecodePrompt(name string, data []byte) (string, error) {
	text, err := textfile.Text(fault.Usage, name, data)
	if err == nil && strings.TrimSpace(text) == "" {
		err = fault.New(fault.Usage, "%s is empty", name).Hint("put the task or its material in it")
	}
	return text, err
}
