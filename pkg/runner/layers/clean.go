package layers

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/base/listings"
	"github.com/spore/spore/pkg/config/devtools"
)

// maxSearched is how much of the end of a cache's file is searched. Only pip's older files are larger, and they begin with the
// package itself.
const maxSearched = 1 << 20

// cover hides the credentials in a cache. It fills a layer with copies of the files that contain one, with the credential blanked
// out. It also hides the files that the cache withholds. It reads only what has changed since its last run, whose time is that of
// a file beside the layer.
func cover(layer string, cache devtools.Cache) error {
	stamp, started := layer+".searched", time.Now().Add(-time.Second) // a file's time lags behind the clock
	var since time.Time
	if info, err := os.Stat(stamp); err == nil {
		if path, _ := os.ReadFile(stamp); string(path) == cache.Path {
			since = info.ModTime()
		}
	}
	if busy := cache.Busy(); busy != "" {
		if info, err := os.Stat(filepath.Join(cache.Path, busy)); err == nil && changedAt(info).Before(since) {
			return nil
		}
	}
	covered := map[string]bool{}
	_ = fs.WalkDir(os.DirFS(layer), ".", func(name string, _ fs.DirEntry, _ error) error {
		covered[name] = true
		return nil
	})
	if err := errors.Join(os.RemoveAll(stamp), os.RemoveAll(layer), os.MkdirAll(filepath.Dir(layer), 0o755)); err != nil {
		return err
	}
	memory := listings.Load(layer + ".listings")
	defer memory.Save()
	withhold := func(name string) error {
		// To an overlay, the device 0:0 means that the name is absent from the layers beneath. Making it needs no privilege.
		path := filepath.Join(layer, name)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.NewSyscallError("mknod", syscall.Mknod(path, syscall.S_IFCHR, 0)))
	}
	blank := func(name string) error {
		path := filepath.Join(cache.Path, name)
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && (covered[name] || !changedAt(info).Before(since)) {
			return copyIfSecret(path, info, filepath.Join(layer, name))
		}
		return nil
	}
	if err := errors.Join(find(cache.Path, cache.Withheld(), memory, withhold), find(cache.Path, cache.Records(), memory, blank)); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(stamp, []byte(cache.Path), 0o600), os.Chtimes(stamp, started, started))
}

func changedAt(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return time.Unix(stat.Ctim.Unix())
	}
	return info.ModTime()
}

func copyIfSecret(from string, info fs.FileInfo, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return nil //nolint:nilerr // no command can read it either
	}
	defer source.Close()
	start := max(info.Size()-maxSearched, 0)
	end, err := io.ReadAll(io.NewSectionReader(source, start, maxSearched))
	if err != nil || !devtools.BlankCredentials(end, start) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	if _, err = io.CopyN(copied, source, start); err == nil {
		_, err = copied.Write(end)
	}
	return errors.Join(err, copied.Close())
}
