package batch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch/input"
	"github.com/spore/spore/pkg/operate/spawn"
)

// Survey is what one pass over the items finds, before anything is spent.
type Survey struct {
	// All counts all the items, and Own those of this shard.
	All, Own int
	// Sum is a hash of the work, and is the same on every shard. For a file it covers only the path and the size, because no
	// shard reads all the files.
	Sum string
}

// Inspect refuses a source with a bad row or a missing file, and an output that would replace one of the items.
func Inspect(ctx context.Context, task *spawn.Task, source input.Source, shard Shard, out Output) (survey Survey, err error) {
	hash := sha256.New()
	hash.Write(task.Sum)
	target, _ := os.Stat(out.Path)
	for item, err := range source {
		if err != nil {
			return survey, err
		} else if ctx.Err() != nil {
			return survey, ctx.Err()
		}
		fmt.Fprintf(hash, "%q %d %s", item.ID, len(item.Text), item.Text)
		for _, file := range item.Files {
			switch info, err := os.Stat(file.Path); {
			case err != nil:
				return survey, textfile.OpenError(file.Path, err)
			case !info.Mode().IsRegular():
				return survey, fault.New(fault.Usage, "%s is not a file", file.Path).Hint("list the files themselves, as find DIR -type f does")
			case os.SameFile(info, target):
				return survey, OverwritesInput(out)
			default:
				fmt.Fprintln(hash, info.Size())
			}
		}
		if survey.All++; shard.Has(item) {
			survey.Own++
		}
	}
	if survey.All == 0 {
		return survey, fault.New(fault.Usage, "there are no items").Hint("name files, pipe in a list of them, or give --input with rows; a CSV file's first row names its columns")
	}
	survey.Sum = hex.EncodeToString(hash.Sum(nil)[:12])
	return survey, nil
}

// OverwritesInput is the error for an output that is also an input.
func OverwritesInput(out Output) error {
	return fault.New(fault.Usage, "--out %s is also an input", out.Path).Hint("name another file, outside those that are read")
}
