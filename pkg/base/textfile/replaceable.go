package textfile

import (
	"io"
	"os"

	"github.com/spore/spore/pkg/fault"
)

// CheckReplaceable refuses to let a command's output replace a file that the command did not write. A missing or empty file is
// fine, and so is one whose beginning isOwn accepts. what names the output in the error.
func CheckReplaceable(path, what string, isOwn func(head []byte) bool) error {
	file, err := os.OpenFile(path, ReadFlags, 0)
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return OpenError(path, err)
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 1<<20))
	if err == nil && len(head) > 0 && !isOwn(head) {
		return fault.New(fault.Exists, "%s already exists, and does not hold spore's %s", path, what).Hint("name another file, or remove that one")
	}
	return err
}
