package testscript

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const pkgPrefix = "github.com/spore/spore/pkg/"

func TestPkgHasFewFolders(t *testing.T) {
	const most = 15
	if folders, err := os.ReadDir("../pkg"); err != nil || len(folders) > most {
		t.Errorf("pkg has %d folders, and may have %d: %v", len(folders), most, err)
	}
}

// A folder's place says what its code may touch. The rules count indirect imports too.
func TestImportRules(t *testing.T) {
	for _, rule := range []struct {
		folder string
		// only lists the other folders of pkg that it may import, if there is such a list.
		only []string
		// never matches import paths, from which pkgPrefix has been taken.
		never string
	}{
		{folder: "fault", only: []string{}},
		{folder: "base", only: []string{"fault"}},
		{folder: "protocol", only: []string{"fault", "base"}},
		{folder: "agent", never: `^(config|record|broker)(/|$)`},
	} {
		for path := range strings.FieldsSeq(goList(t, "-deps", "../pkg/"+rule.folder+"/...")) {
			path, own := strings.CutPrefix(path, pkgPrefix)
			folder, _, _ := strings.Cut(path, "/")
			unlisted := own && rule.only != nil && folder != rule.folder && !slices.Contains(rule.only, folder)
			if unlisted || rule.never != "" && regexp.MustCompile(rule.never).MatchString(path) {
				t.Errorf("%s imports %s", rule.folder, path)
			}
		}
	}
}
