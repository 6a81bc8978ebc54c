// Command gen writes an empty record, by running every step of the schema.
package main

import (
	"log"
	"os"

	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

func main() {
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(path string) error {
	dir, err := os.MkdirTemp("", "spore-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ws := workspace.Workspace{Dir: dir}
	rec, err := record.Open(ws)
	if err != nil {
		return err
	}
	rec.Close()
	empty, err := os.ReadFile(ws.Path(workspace.State))
	if err != nil {
		return err
	}
	return os.WriteFile(path, empty, 0o644)
}
