package main

import (
	"strconv"
	"strings"
)

// Both edit the files in shared/. The agent may destroy anything that git can, and does as it likes in own/ and in ignored/.
// The user does nothing whose effect depends on what the agent has done, so that there is one right result.
const start = `git init -q -b main; mkdir -p shared mine own/a ignored/a; for f in 0 1; do seq 200 >shared/$f; done
	for f in $(seq -f mine/%g 0 50) own/b own/a/a own/a/b ignored/b ignored/a/a; do echo $f >$f; done
	truncate -s 17M ignored/a/b; echo ignored/ >.gitignore; git add .; git commit -qm first; git tag first
	git switch -qc other; echo other >own/b; git commit -qam other; git switch -q main
	echo stashed >own/a/a; git stash -q; echo staged >staged; git add staged; git init -q ignored/repo; git -C ignored/repo commit -qm nested --allow-empty`

// picture leaves out the reflogs and the objects that nothing refers to.
const picture = `find . -name .git -prune -o -printf '%p %y %m %l\n' | sort; find . -name .git -prune -o -type f -exec cksum {} + | sort
	for git in $(find . -name .git -type d | sort); do (export GIT_DIR=$git; echo $git; cat $git/HEAD; git fsck --no-dangling || :
	git for-each-ref || :; git ls-files -s || :; git log -g refs/stash || :; cat $git/config) 2>&1 || :; done`

// In these, PATH is one of the agent's, SHARED is a file of both, LINE is a line that nothing else edits, and N is a new number.
var (
	agentDoes = []string{
		"echo N >PATH", "echo N >>PATH", "rm -rf PATH", "mv -T PATH PATH", "mv -T PATH PATH", "mkdir -p PATH", "ln -s nowhere PATH", "cp -aT PATH PATH",
		"[ -L own/b ] || chmod 750 own/b", "truncate -s 3 PATH", "mv -T ignored/repo own/repo",
		"sed -i 'LINEs/$/ agent/' SHARED", "sed -i 'LINEd' SHARED", "text=$(sed 'LINEs/$/ agent/' SHARED); echo \"$text\" >SHARED",
		"git status", "git add -A", "git commit -qam N", "git add -A; git commit -qm N", "git commit -q --amend -m N", "git reset -q", "git reset -q --hard",
		"git reset -q --hard first", "git stash -q", "git stash -qu", "git stash drop -q", "git clean -qffdx", "git switch -qc agent-N", "git switch -q other",
		"git switch -q main", "git switch -q --detach", "git branch -qD other", "git branch -m renamed-N", "git tag agent-N", "git gc -q", "git pack-refs --all",
	}
	agentEnds = []string{"rm -rf .git", "rm -rf ./* .git .gitignore", "rm -rf .git; git init -q; git add -A; git commit -qm again", "mv .git own.git"}
	userDoes  = []string{
		"sed -i 'LINEs/$/ user/' SHARED", "sed -i 'LINEs/$/ user/' SHARED", "text=$(sed 'LINEs/$/ user/' SHARED); echo \"$text\" >SHARED",
		"echo N >mine/new-N", "echo N >new-N; git add new-N", "rm mine/N", "touch SHARED; git status", "git status",
		"git branch user-N $(git commit-tree -m N -p first first^{tree})", "git tag user-N first", "git gc -q",
	}
)

func (t *trial) draw(commands []string) string {
	pick := func(from ...string) string { return from[t.random.IntN(len(from))] }
	command := pick(commands...)
	for strings.Contains(command, "PATH") {
		command = strings.Replace(command, "PATH", pick("own/", "ignored/")+pick("a", "b", "c", "a/a", "a/b", "b/a"), 1)
	}
	t.serial++
	line := "/^" + strconv.Itoa(4*t.serial) + "$/"
	return strings.NewReplacer("SHARED", pick("shared/0", "shared/1"), "LINE", line, "N", strconv.Itoa(t.serial)).Replace(command)
}
