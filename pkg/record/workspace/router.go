package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// RouterPath is where in a workspace the router of a hook or a job is.
func RouterPath(origin, name string) string {
	return filepath.Join(Data, "routes", origin+"-"+name+".route")
}

// HasRouter leaves it to the sandbox to find out what is there, as the agent writes that directory.
func (w Workspace) HasRouter(origin, name string) bool {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return false
	}
	defer root.Close()
	_, err = root.Lstat(RouterPath(origin, name))
	return !errors.Is(err, fs.ErrNotExist)
}
