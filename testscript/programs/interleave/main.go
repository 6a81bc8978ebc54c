// Command interleave has a user and an agent work in one repository at random, and checks that undo leaves exactly the user's work.
//
//	interleave FIRST COUNT   try COUNT seeds, from FIRST on, with the spore on PATH and in the working directory
//
// The agent's commands run in a real sandbox, several to a call, and the user's run outside between any two of them.
// The user does the same in a second copy that no agent touches, and that is what undo must arrive at.
package main

import (
	"bufio"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// relay runs each line that it is sent, until an empty one. The supervisor hears of a file's closing a moment late,
// but before the next write, so one write of its own keeps the two people's work apart.
const relay = `while read -r line && [ -n "$line" ]; do sh -c "$line" </dev/null >/dev/null 2>&1; : >/tmp/done; echo; done <%s/to >%[1]s/from`

const callsInTurn = 2

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: interleave FIRST COUNT")
	}
	first, count := must(strconv.ParseUint(os.Args[1], 10, 64)), must(strconv.ParseUint(os.Args[2], 10, 64))
	failed := false
	for seed := first; seed < first+count; seed++ {
		t := trial{random: rand.New(rand.NewPCG(seed, 0)), dir: must(filepath.Abs(fmt.Sprint("seed-", seed)))} //nolint:gosec // it must repeat
		if err := t.run(); err != nil {
			log.Printf("seed %d:\n%s\n%v", seed, strings.Join(t.story, "\n"), err)
			failed = true
		}
	}
	if failed {
		os.Exit(1)
	}
	fmt.Println(count, "seeds passed")
}

type trial struct {
	random    *rand.Rand
	dir, name string
	// serial makes each edit touch a line, and each new file take a name, of its own.
	serial int
	story  []string
	// removedGit rules out the redo, which removes no repository that differs from the one that the agent did.
	removedGit bool
}

// identity gives the user's commits the same names in both copies.
var identity = fmt.Sprintf("export GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_EMAIL=a@example.com "+
	"GIT_AUTHOR_DATE='%d +0000' GIT_COMMITTER_DATE='%[1]d +0000'; ", time.Now().Unix())

func (t *trial) sh(dir, script string) (string, error) {
	cmd := exec.Command("sh", "-ec", identity+script) //nolint:gosec,noctx // its own scripts
	cmd.Dir = filepath.Join(t.dir, dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", script, err, out)
	}
	return string(out), err
}

func (t *trial) run() error {
	check(os.Mkdir(t.dir, 0o755))
	must(t.sh(".", "mkdir app; cd app; "+start+"; cp -a ../app ../alone"))
	t.name = strings.TrimSpace(must(t.sh(".", "echo '{\"text\": \"none\"}' >replies; spore here app --model script/replies 2>/dev/null")))
	pipes := filepath.Join(os.Getenv("HOME"), ".spore", t.name, "data")
	check(syscall.Mkfifo(pipes+"/to", 0o600))
	check(syscall.Mkfifo(pipes+"/from", 0o600))
	turns := 1 + t.random.IntN(3)
	call := fmt.Sprintf(`{"calls": [{"name": "wsexec", "args": {"command": %q}}]}`+"\n", fmt.Sprintf(relay, pipes)+" # CALL")
	var replies string
	for i := range turns * callsInTurn {
		if replies += strings.Replace(call, "CALL", strconv.Itoa(i), 1); i%callsInTurn == callsInTurn-1 {
			replies += `{"text": "done"}` + "\n"
		}
	}
	check(os.WriteFile(filepath.Join(t.dir, "replies"), []byte(replies), 0o600))
	for turn := range turns {
		if err := t.turn(pipes, turn == turns-1); err != nil {
			return err
		}
	}
	both, alone := must(t.sh("app", picture)), must(t.sh("alone", picture))
	if err := t.settle("undo", alone); err != nil || t.removedGit {
		return err
	}
	return t.settle("redo", both)
}

func (t *trial) turn(pipes string, last bool) error {
	t.story = append(t.story, "a turn starts")
	ended := make(chan error, 1)
	go func() {
		out, err := t.sh(".", "spore send "+t.name+" go")
		if err != nil {
			log.Fatal(strings.Join(t.story, "\n"), "\n", out) // nothing would open the pipes
		}
		ended <- err
	}()
	for call := range callsInTurn {
		to := must(os.OpenFile(pipes+"/to", os.O_WRONLY, 0))
		from := must(os.Open(pipes + "/from"))
		answers := bufio.NewReader(from)
		agent := func(command string) {
			t.story = append(t.story, "agent: "+command)
			fmt.Fprintln(to, identity+command)
			must(answers.ReadString('\n'))
		}
		for range t.random.IntN(8) {
			if t.random.IntN(5) < 3 {
				agent(t.draw(agentDoes))
				continue
			}
			command := t.draw(userDoes)
			t.story = append(t.story, "user:  "+command)
			must(t.sh("app", command))
			must(t.sh("alone", command))
		}
		if last && call == callsInTurn-1 && t.random.IntN(4) == 0 {
			agent(t.draw(agentEnds))
			t.removedGit = true
		}
		check(to.Close())
		_, _ = answers.ReadString('\n') // the end of the relay
		check(from.Close())
		t.story = append(t.story, "a call ends")
	}
	return <-ended
}

// settle repeats a verb until it has nothing to do, and then compares the project with a picture.
func (t *trial) settle(verb, want string) error {
	for {
		out, err := t.sh(".", "spore "+verb+" "+t.name)
		if t.story = append(t.story, verb+":\n"+out); strings.Contains(out, "has no changes to") {
			break
		}
		if err != nil {
			return fmt.Errorf("%s failed", verb)
		}
	}
	check(os.WriteFile(filepath.Join(t.dir, "want"), []byte(want), 0o600))
	_, err := t.sh("app", "("+picture+") | diff ../want -")
	return err
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
