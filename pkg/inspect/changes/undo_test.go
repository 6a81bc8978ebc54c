package changes

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/planting"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// site is a project and a record. It needs no sandbox: a turn's changes are the difference between two listings.
type site struct {
	*testing.T
	root   string
	rec    *record.Record
	turnNo int64
}

func newSite(t *testing.T, script string) *site {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	top, _ := filepath.EvalSymlinks(t.TempDir())
	s := &site{T: t, root: filepath.Join(top, "app")}
	s.check(os.Mkdir(s.root, 0o755))
	var err error
	s.rec, err = record.Open(workspace.Workspace{Dir: t.TempDir()})
	s.check(err)
	t.Cleanup(s.rec.Close)
	s.sh(script)
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) sh(script string) string {
	s.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = s.root, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com",
		"GIT_AUTHOR_DATE=1700000000 +0000", "GIT_COMMITTER_DATE=1700000000 +0000"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// list keeps the content of each file, except that of objects and of names with "big" in them.
func (s *site) list(keepAll bool) map[string]change.State {
	states := map[string]change.State{}
	s.check(filepath.WalkDir(s.root, func(full string, _ fs.DirEntry, err error) error {
		path, _ := filepath.Rel(s.root, full)
		now, _ := snapshot.Look(s.root, path)
		content, _ := now.Read(1 << 20)
		if target, err := os.Readlink(full); err == nil {
			content = []byte(target)
		}
		if now.IsLink() || now.IsFile() && (keepAll || !strings.Contains(path, "objects/") && !strings.Contains(path, "big")) {
			now.Sum, _, err = StoreOf(s.rec.Workspace).Add(strings.NewReader(string(content)))
		}
		states[path] = now.State
		return err
	}))
	return states
}

// turn records as the sandbox does: a file that was only moved has no content on either side.
func (s *site) turn(script string) {
	s.Helper()
	before := s.list(true)
	s.sh("sleep 0.01; " + script)
	after, all := s.list(false), maps.Clone(before)
	maps.Copy(all, after)
	stamps := map[[2]int64]bool{}
	for _, state := range after {
		stamps[[2]int64{int64(state.Inode), state.Modified}] = state.IsFile() && state.Sum == ""
	}
	s.turnNo++
	s.check(s.rec.Write(func(tx record.Tx) {
		for _, path := range slices.Sorted(maps.Keys(all)) {
			old := before[path]
			if old.IsFile() {
				if old.Blob, old.Sum = old.Sum, ""; stamps[[2]int64{int64(old.Inode), old.Modified}] {
					old.Blob = ""
				}
			}
			if !old.Same(after[path]) {
				tx.AddChange(record.Run{TurnNo: s.turnNo}, 1, change.Change{Dir: s.root, Path: path}.Between(old, after[path]), record.Accepted)
			}
		}
	}))
}

// settle expects each reason to be given for some path that is left, and no others.
func (s *site) settle(action Action, reasons ...string) Settled {
	s.Helper()
	settled, err := Settle(s.rec, action, Options{})
	s.check(err)
	if len(settled.Left) != len(reasons) || slices.ContainsFunc(reasons, func(why string) bool { return !strings.Contains(fmt.Sprint(settled.Left), why) }) {
		s.Fatalf("%s left %v, and should have for %q", action, settled.Left, reasons)
	}
	return settled
}

const picture = `find . -name .git -prune -o -printf '%p %y %m %l\n' | sort; find . -name .git -prune -o -type f -exec cksum {} + | sort
	for git in $(find . -name .git | sort); do (cd $git/..; git fsck --no-dangling 2>&1 | grep -v notice || :; git for-each-ref; git status -b --porcelain=v2
	git stash list; git config --local -l | sed 's|=/.*/app|=|; s|=/.*/up.git|=|'; git worktree list | wc -l; ls $(git rev-parse --git-dir) | grep -i 'merge' | grep -v AUTO || :); done`

func (s *site) expect(want string) {
	s.Helper()
	if got := s.sh(picture); got != want {
		s.Fatalf("the project is\n%s\nand should be\n%s", got, want)
	}
}

const repo = `git init -q -b main; seq 9 >a; seq 9 >b; git add .; git commit -qm one; git branch old; git tag -am v1 v1; git init -q --bare ../up.git
	git remote add up ../up.git; git push -q up main; echo wip >>b; git stash -q; echo staged >s; git add s; echo big >big; echo 'big*' >.git/info/exclude; `

const submodule = "git -c protocol.file.allow=always submodule -q add -b main ../up.git sub; git commit -qm sub; "

const commit = "sed -i 1s/1/agent/ a; git commit -qm agent a; "

// After an undo, the project must be as if only the user's script had run. A redo must then bring the rest back.
func TestUndoLeavesTheUsersWork(t *testing.T) {
	for name, c := range map[string]struct{ start, agent, user string }{
		"a commit, and a status":       {agent: commit, user: "touch a b; git status"},
		"a commit of all":              {agent: "echo x >>a; git commit -qam all", user: "echo mine >m; git add m"},
		"a commit, and a gc":           {agent: commit + "git branch new; git tag v2", user: "git gc -q"},
		"a packed branch, and a gc":    {start: "git gc -q", agent: commit, user: "git gc -q"},
		"a new branch":                 {agent: "git switch -qc fix; " + commit, user: "sed -i 9s/9/mine/ a; git tag mine old"},
		"deleted refs":                 {start: "git gc -q", agent: "git branch -qD old; git tag -d v1; git stash clear", user: "git commit -qm mine"},
		"a pruning gc":                 {agent: "git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now", user: "git branch mine"},
		"a hard reset and a clean":     {start: commit, agent: "git reset -q --hard HEAD~; git clean -qfdx", user: "git status"},
		"a renamed branch":             {agent: "git branch -m main trunk; git branch -q -u up/main"},
		"a merge left unfinished":      {start: "git commit -qm s; git switch -q old; echo o >a; git commit -qam o; git switch -q main; " + commit, agent: "git merge old || :", user: "git status"},
		"a stash":                      {start: "echo wip >>a", agent: "git stash -q", user: "git status"},
		"a detached commit":            {agent: "git switch -q --detach; " + commit, user: "git status"},
		"a worktree":                   {agent: "git worktree add -q w -b w; cd w; " + commit, user: "git status"},
		"no .git":                      {start: "git gc -q; " + commit, agent: "rm -rf .git"},
		"a new .git":                   {agent: "rm -rf .git; git init -q -b new; git add a; git commit -qm new", user: "git status"},
		"a clone":                      {agent: "git clone -q --no-hardlinks . sub", user: "touch a; [ ! -d sub ] || (cd sub; touch a; git status)"},
		"a nested repository, deleted": {start: "git clone -q --no-hardlinks . sub; cd sub; " + commit, agent: "rm -rf sub"},
		"a nested repository, moved":   {start: "git clone -q --no-hardlinks . sub", agent: "mv sub other"},
		"a submodule, moved":           {start: submodule, agent: "git mv sub other"},
		"a submodule, removed":         {start: submodule, agent: "git rm -qf sub"},
		"large files, swapped":         {start: "echo another >big2", agent: "mv big t; mv big2 big; mkdir big2; mv t big2/big; chmod 600 big"},
		"a mode and an edit":           {agent: "chmod +x a; echo x >>b", user: "echo mine >>a; chmod 600 b"},
		"a file with two names":        {start: "ln a twin", agent: "echo x >>a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, alone := newSite(t, repo+c.start), newSite(t, repo+c.start)
			alone.sh(c.user)
			s.turn(c.agent)
			s.sh(c.user)
			both := s.sh(picture)
			s.settle(Undo)
			s.expect(alone.sh(picture))
			s.settle(Redo)
			s.expect(both)
		})
	}
}

func TestUndoSaysWhatRemainsOfGit(t *testing.T) {
	for name, c := range map[string]struct {
		agent, user string
		reasons     []string
	}{
		"a commit on top":     {commit, "git commit -qm mine", []string{"branch main keeps its commits, since it has been moved since"}},
		"a branch on top":     {commit, "git switch -qc mine; git commit -qm mine", []string{"branch mine is built on it"}},
		"pushed by the user":  {commit, "git push -q up main", []string{"remote branch up/main is built on it"}},
		"checked out":         {"git branch new", "git switch -q new", []string{"branch new stays, since it has been checked out since"}},
		"committed elsewhere": {"git switch -q old", "git commit -qm mine", []string{"HEAD stays on branch old"}},
		"a clone in use":      {"git clone -q --no-hardlinks --bare . sub.git", "git -C sub.git branch mine", []string{"the repository has been used since"}},
		"a commit pruned":     {"git stash clear", "git gc -q --prune=now", []string{"git no longer has the commit"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const history = "git fsck --no-dangling; git for-each-ref; git ls-files -s; cat .git/HEAD; [ ! -d sub.git ] || git -C sub.git log --all"
			s := newSite(t, repo)
			s.turn(c.agent)
			s.sh(c.user)
			want := s.sh(history)
			s.settle(Undo, c.reasons...)
			if got := s.sh(history); got != want {
				t.Errorf("the repository is\n%s\nand was\n%s", got, want)
			}
		})
	}
}

func TestANewRepositoryGoesAfterItsLaterCommits(t *testing.T) {
	s := newSite(t, "seq 9 >a")
	want := s.sh(picture)
	s.turn("git init -q; git add a; git commit -qm first")
	s.turn(commit)
	both := s.sh(picture)
	s.settle(Undo)
	s.settle(Undo)
	s.expect(want)
	s.settle(Redo)
	s.settle(Redo)
	s.expect(both)
}

func TestUndoAssemblesNoRepositoryThatRunsAProgram(t *testing.T) {
	const hook, head = "mkdir -p x/hooks; echo evil >x/hooks/post-index-change", "mkdir -p x; echo ref: refs/heads/a >x/HEAD"
	for name, c := range map[string]struct{ start, first, second, check string }{
		"a hook beside a HEAD": {hook, "rm x/hooks/*", head, "test ! -e x/hooks/post-index-change"},
		"a HEAD beside a hook": {head, "rm x/HEAD", hook, "test ! -e x/HEAD"},
		"a repository among the branches": {
			"git init -q; cd .git/refs; " + head, "rm .git/refs/x/HEAD", "mkdir .git/refs/x/objects .git/refs/x/refs", "test ! -e .git/refs/x/HEAD",
		},
		"a merged setting": {
			`git init -q; printf '\ta = b\n\tc = d\n' >>.git/config`, `sed -i 's/^\ta = b/[color]\n&/' .git/config`,
			`printf '\tpager = evil\n' >>.git/config`, "! git config core.pager",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.start)
			s.turn(c.first)
			s.turn(c.second)
			settled, err := Settle(s.rec, Undo, Options{Turn: 1, Force: true})
			if err != nil || len(settled.Left) != 1 || settled.Left[0].Why != planting.Why {
				t.Errorf("left %v, with the error %v", settled.Left, err)
			}
			s.sh(c.check)
		})
	}
}

func TestASwitchThatCannotBeUndoneKeepsItsFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t, repo+"git switch -qc fix; mkdir d; echo f >d/f; git add d; "+commit+"git commit -qm f; git switch -q main")
	s.turn("git switch -q fix; rm big")
	s.sh("echo mine >m; git add m; git commit -qm mine")
	const held = "a switch of branches"
	s.settle(Undo, "HEAD stays on branch fix", held, held, held)
	if status := s.sh("cat big; git status -s"); status != "big\n" {
		t.Errorf("the status is %q", status)
	}
}

func TestARenamedBranchHasOnlyItsNewCommitsNamed(t *testing.T) {
	s := newSite(t, repo)
	s.turn(commit + "git branch -m main trunk")
	s.check(s.rec.Read(func(tx record.Tx) {
		if said := Review(StoreOf(s.rec.Workspace), tx.Changes([]int64{1}, 0))[0].Summary; !strings.Contains(said, `trunk made, committing "agent";`) {
			t.Errorf("it said %q", said)
		}
	}))
}

func TestForceBringsBackAHookOfUnknownOrigin(t *testing.T) {
	s := newSite(t, repo+submodule+"mkdir -p .git/modules/sub/hooks; echo mine >.git/modules/sub/hooks/pre-commit")
	s.turn("rm .git/modules/sub/hooks/pre-commit")
	if left := s.settle(Undo, planting.Why).Left; !left[0].Forcible {
		t.Errorf("force is not offered for %v", left)
	}
	_, err := Settle(s.rec, Undo, Options{Turn: 1, Force: true})
	s.check(err)
	s.sh("grep mine .git/modules/sub/hooks/pre-commit")
}

func TestUndoWaitsForTheUsersGit(t *testing.T) {
	t.Parallel()
	s := newSite(t, repo)
	s.turn(commit)
	s.sh("touch .git/index.lock")
	if _, err := Settle(s.rec, Undo, Options{}); !fault.Is(err, fault.StillRunning) {
		t.Fatalf("the error is %v", err)
	}
	s.sh("grep agent a; rm .git/index.lock")
	s.turn("git add a b; git rm -q --cached b; touch .git/index.lock")
	s.settle(Undo)
	s.settle(Undo)
	s.sh("! grep agent a && test ! -e .git/index.lock")
}

func TestUndoSaysWhatItDidToRefs(t *testing.T) {
	for name, c := range map[string]struct{ start, agent, want string }{
		"a packed branch":      {"git gc -q", commit, `^branch main moved from \w+ to \w+$`},
		"a deleted repository": {"git remote set-head up main", "rm -rf .git", `^the repository restored; branch main made; branch old made; remote branch up/main made; the stash made; tag v1 made$`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, repo+c.start)
			s.turn(c.agent)
			if said := s.settle(Undo).Done[0].Summary; !regexp.MustCompile(c.want).MatchString(said) {
				t.Errorf("it said %q", said)
			}
		})
	}
}

func TestAnEditThatTheAgentDiscardedAlongWithItsOwnComesBack(t *testing.T) {
	s := newSite(t, "seq 9 >a")
	s.turn("sed -i 1s/1/agent/ a")
	s.sh("sed -i 9s/9/mine/ a")
	s.turnNo--
	s.turn("seq 9 >a")
	s.settle(Undo)
	s.sh("seq 9 | sed 9s/9/mine/ | cmp - a")
}

func TestAPushRemainsAndItsCommitGoes(t *testing.T) {
	s := newSite(t, repo)
	s.turn(commit + "git push -qu up main")
	s.settle(Undo, "a push cannot be undone")
	if got := s.sh("git log --format=%s main; git log -1 --format=%s up/main"); got != "one\nagent\n" {
		t.Errorf("got %q", got)
	}
}

func TestRedoHasTheObjectsThatGitHasPruned(t *testing.T) {
	s := newSite(t, repo)
	s.turn(commit)
	want := s.sh(picture)
	s.settle(Undo)
	s.sh("git gc -q --prune=now")
	s.settle(Redo)
	s.expect(want)
}

func TestARefreshedIndexIsNoChange(t *testing.T) {
	s := newSite(t, repo)
	want := s.sh(picture)
	s.turn(commit)
	s.sh("touch b")
	s.turn("git status")
	if settled := s.settle(Undo); settled.Turns[0] != 1 {
		t.Errorf("undo took the turn %v", settled.Turns)
	}
	s.expect(want)
	if _, err := Settle(s.rec, Undo, Options{}); !fault.Is(err, fault.NothingToDo) {
		t.Errorf("got %v", err)
	}
}

// A merge into repeated lines would apply a second time.
func TestAnUndoThatIsCutShortMergesOnce(t *testing.T) {
	s := newSite(t, `printf 'top\n\nx\nx\nx\n' >a; echo old >b; echo big >big`)
	s.turn(`printf 'top\n\nx\nx\n' >a; echo new >b; mv big big2`)
	s.sh("sed -i s/top/mine/ a")
	job := settling{rec: s.rec, store: StoreOf(s.rec.Workspace), turns: []int64{1}, back: true}
	var changes []change.Change
	s.check(s.rec.Read(func(tx record.Tx) { changes = change.Reverse(tx.Changes(job.turns, 0)) }))
	_, _, err := job.apply(slices.DeleteFunc(changes, func(c change.Change) bool { return c.Path == "b" }))
	s.check(err)
	s.settle(Undo)
	if got := s.sh("cat a b big; ls -A"); got != "mine\n\nx\nx\nx\nold\nbig\na\nb\nbig\n" {
		t.Errorf("got %q", got)
	}
}

func TestBuildFoldersExpireFirstAndThenTheOldest(t *testing.T) {
	s := newSite(t, "mkdir node_modules; for f in first second third node_modules/m; do yes $f | head -c 100000 >$f; done")
	s.turn("rm first")
	s.turn("rm second node_modules/m; touch node_modules/new")
	s.turn("rm third")
	expire := func(budget int64, want int) {
		s.check(s.rec.Write(func(tx record.Tx) {
			names := tx.ExpireContent(budget)
			if len(names) != want {
				t.Errorf("a budget of %d deletes %q", budget, names)
			}
			for _, name := range names {
				StoreOf(s.rec.Workspace).Delete(name)
			}
		}))
	}
	expire(500_000, 0)
	expire(350_000, 2)
	expire(250_000, 1)
	s.settle(Undo)
	s.settle(Undo, `"node_modules" alone: `+snapshot.Expired)
	s.settle(Undo, `"first" alone: `+snapshot.Expired)
	if got := s.sh("ls . node_modules | xargs"); got != ".: node_modules second third node_modules: new\n" {
		t.Errorf("got %q", got)
	}
}

func TestReviewSumsUpFoldersAndCallsOutWhatRuns(t *testing.T) {
	s := newSite(t, repo+`mkdir -p data env/bin env/lib/site-packages; touch data/db data/tracked env/pyvenv.cfg; git add data/tracked
		echo /data >.gitignore; echo '*' >env/.gitignore`)
	s.turn(commit + `git branch -qD old; git config a.b c; rm data/db; echo x >data/tracked; touch env/bin/ls env/lib/site-packages/x.pth
		mkdir -p node_modules/.bin node_modules/p; ln -s ../p/1 node_modules/.bin/tsc; cd node_modules/p; touch 1 2 3 4`)
	var got []string
	s.check(s.rec.Read(func(tx record.Tx) {
		for _, c := range Review(StoreOf(s.rec.Workspace), tx.Changes([]int64{1}, 0)) {
			got = append(got, strings.TrimSpace(fmt.Sprintln(c.Path, c.RunsUnasked, c.Summary)))
		}
	}))
	ids := strings.Fields(s.sh("git log --abbrev=12 --format=%h"))
	want := []string{
		fmt.Sprintf(`.git false branch main moved from %s to %s, committing "agent"; branch old deleted (it was at %[1]s)`, ids[1], ids[0]),
		".git/config false", "a false", `data false "db" deleted`, "data/tracked false", `env false "bin/ls", "lib/site-packages/x.pth" added`,
		"env/bin/ls true", "env/lib/site-packages/x.pth true", "node_modules false 5 files added", "node_modules/.bin/tsc true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}
