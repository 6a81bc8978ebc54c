package confine

import (
	"context"
	"io"
	"os"

	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
)

// texts holds, by path, the sources of mounts that came ahead of the plan.
type texts map[string]*os.File

func (t texts) take(ctx context.Context, path string) {
	for _, file := range rpc.TakeFiles(ctx) {
		t[path] = file
	}
}

// fill puts the texts back in their mounts.
func (t texts) fill(mounts []sandbox.Mount) error {
	for i, mount := range mounts {
		if file := t[mount.Path]; file != nil {
			text, err := io.ReadAll(file)
			if _ = file.Close(); err != nil {
				return err
			}
			mounts[i].Source = string(text)
		}
	}
	return nil
}
