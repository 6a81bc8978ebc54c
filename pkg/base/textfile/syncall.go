package textfile

import (
	"cmp"
	"errors"
	"os"
	"sync"
)

// SyncAll waits for them all at once, so that one commit of the file system's journal can serve them.
func SyncAll(paths ...string) error {
	failures := make([]error, len(paths))
	var syncs sync.WaitGroup
	for i, path := range paths {
		syncs.Go(func() {
			file, err := os.Open(path)
			if err == nil {
				err = errors.Join(file.Sync(), file.Close())
			}
			failures[i] = err
		})
	}
	syncs.Wait()
	return cmp.Or(failures...)
}
