package runner

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/runner/plan"
)

// receiptFile lists what spore has put in a workspace for its plugins, so that it later removes nothing else.
const receiptFile = plan.PluginDocs + "/.given.json"

// receipt holds the hash of each file as it was given.
type receipt map[string]string

func digestOf(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// give writes a plugin's file, and notes it.
func (r *run) give(root *os.Root, given receipt, name string, text []byte) error {
	given[name] = digestOf(text)
	return r.renew(root, name, text)
}

// removeStalePluginFiles removes the files that a plugin gave before and no longer gives, unless someone has changed them.
func (r *run) removeStalePluginFiles(given receipt) error {
	var before receipt
	if text, err := textfile.ReadIn(r.dir, receiptFile, frontmatter.MaxSize); err == nil {
		_ = json.Unmarshal(text, &before) // with no receipt, everything stays
	}
	if maps.Equal(before, given) {
		return nil
	}
	root, err := r.openRoot()
	if err != nil {
		return err
	}
	defer root.Close()
	for name, digest := range before {
		if text, err := textfile.ReadIn(r.dir, name, frontmatter.MaxSize); err != nil || given[name] != "" || digestOf(text) != digest {
			continue
		}
		if err := root.Remove(name); err != nil {
			return err
		}
		if dir := filepath.Dir(name); filepath.Dir(dir) == plan.PluginDocs {
			_ = root.Remove(dir) // only if it is empty
		}
	}
	if len(given) > 0 {
		text, _ := json.Marshal(given)
		return r.renew(root, receiptFile, text)
	}
	err = root.Remove(receiptFile)
	_ = root.Remove(plan.PluginDocs) // only if it is empty
	return err
}
