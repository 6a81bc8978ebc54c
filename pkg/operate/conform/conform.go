// Package conform holds the data set that tests whether a model can drive spore. In this directory it also runs as
//
//	spore eval --input tasks.jsonl --checks checks
package conform

import (
	"embed"
	"errors"
	"io/fs"
	"os"

	"github.com/spore/spore/pkg/operate/eval"
)

var (
	//go:embed tasks.jsonl
	tasks []byte
	//go:embed checks
	checks embed.FS
)

// Set returns the embedded tasks, read like those of any other eval.
func Set() (eval.Set, error) {
	file, err := os.CreateTemp("", "spore-*.jsonl")
	if err != nil {
		return eval.Set{}, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(tasks)
	if err = errors.Join(err, file.Close()); err != nil {
		return eval.Set{}, err
	}
	return eval.ReadSet(file.Name(), eval.Columns{})
}

// Checks are the files that the tasks' checks need.
func Checks() fs.FS {
	dir, _ := fs.Sub(checks, "checks")
	return dir
}
