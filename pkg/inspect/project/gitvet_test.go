package project

import (
	"strings"
	"testing"
)

func TestOnlySettingsThatRunNothingCanBeAdded(t *testing.T) {
	const first, second = "[core]\n\tpager = a\n", "[core]\n\tpager = b\n"
	const earlier = first + second
	for next, refused := range map[string]string{
		earlier + "[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/a/b\n":     "",
		earlier + "[remote \"up\"]\n\turl = git@example.com:a.git\n\tpromisor = true\n": "",
		earlier + "[submodule \"lib\"]\n\turl = /app/lib\n\tupdate = rebase\n":          "",
		earlier + "[Core]\n\tsparseCheckout\n[color \"diff\"]\n\told = red\n":           "",
		second:                                   "",
		second + first:                           "core.pager",
		earlier + "[core]\nfsmonitor = ./x\n":    "core.fsmonitor",
		earlier + "[core]\n\tworktree = /home\n": "core.worktree",
		earlier + "[remote \"up\"]\n\turl = ext::sh -c x\n":         "remote.url",
		earlier + "[remote \"up\"]\n\turl = odd://host\n":           "remote.url",
		earlier + "[remote \"up\"]\n\tuploadpack = x\n":             "remote.uploadpack",
		earlier + "[submodule \"lib\"]\n\tupdate = !x\n":            "submodule.update",
		earlier + "[branch \"main\"]\n\tmergeOptions = -s x\n":      "branch.mergeoptions",
		earlier + "[includeIf \"onbranch:x\"]\n\tpath = ../x\n":     "includeif.path",
		earlier + "[diff \"x\"]\n\ttextconv = x\n":                  "diff.textconv",
		earlier + "[remote \"up\"]\n\turl = file:///app/.\n":        "",
		earlier + "[remote \"up\"]\n\turl = /data/x\n":              "remote.url",
		earlier + "[remote \"up\"]\n\turl = file:///app/%2e%2e/x\n": "remote.url",
		earlier + "[remote \"up\"]\n\turl = /app/link/../x\n":       "remote.url",
		earlier + "[remote \"up\"]\n\turl = .git/refs/x\n":          "remote.url",
		earlier + "[remote \"up\"]\n\tpushurl = ~/x\n":              "remote.pushurl",
		earlier + "[branch \"main\"]\n\tremote = ../x\n":            "branch.remote",
		earlier + "[broken\n":                                       "cannot be checked",
	} {
		err := VetGitConfig("/app", "/app/.git", []byte(earlier), []byte(next))
		if (err == nil) != (refused == "") || err != nil && !strings.Contains(err.Error(), refused) {
			t.Errorf("%q: got %v, want a refusal for %q", next, err, refused)
		}
	}
}
