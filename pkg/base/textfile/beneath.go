package textfile

import (
	"os"

	"github.com/spore/spore/pkg/base/beneath"
)

// OpenBeneath opens a regular file under dir through no symbolic link at all, and gives its size.
func OpenBeneath(dir, name string) (*os.File, int64, error) {
	file, info, err := beneath.OpenFile(dir, name, os.O_RDONLY, beneath.NoLinks)
	if err != nil {
		return nil, 0, OpenError(name, err)
	}
	return file, info.Size(), nil
}
