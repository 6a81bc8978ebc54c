package cell

import (
	"io"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/textfile"
)

// An answer's stamp is the Key of the result that it came from. It is an extended attribute, so that it moves with the file and
// adds no file to the directory. Where the file system has no such attributes, it is a hidden file beside the answer.
const (
	stampAttribute = "user.spore.key"
	maxStamp       = 64
)

func (a Answer) stampFile() string {
	return filepath.Join(filepath.Dir(a.Name), "."+filepath.Base(a.Name)+".key")
}

// Stamp returns the answer's stamp. It is empty if spore did not write the answer, or if an earlier release did.
func (a Answer) Stamp() string {
	stamp := make([]byte, maxStamp)
	if file, err := a.Root.OpenFile(a.Name, textfile.ReadFlags, 0); err == nil {
		defer file.Close()
		if size, err := unix.Fgetxattr(int(file.Fd()), stampAttribute, stamp); err == nil {
			return string(stamp[:size])
		}
	}
	file, err := a.Root.OpenFile(a.stampFile(), textfile.ReadFlags, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	size, _ := io.ReadFull(file, stamp)
	return string(stamp[:size])
}

func (a Answer) stamp(key string) error {
	file, err := a.Root.OpenFile(a.Name, textfile.ReadFlags, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if unix.Fsetxattr(int(file.Fd()), stampAttribute, []byte(key), 0) == nil {
		return nil
	}
	return atomicfile.ReplaceIn(a.Root, a.stampFile(), []byte(key), 0o666, atomicfile.OldOrNew)
}

// Stands reports whether the answer exists and is up to date: its stamp is key, or it has no stamp.
func (a Answer) Stands(key string) bool {
	if !a.Done() {
		return false
	}
	stamp := a.Stamp()
	return stamp == "" || stamp == key
}
