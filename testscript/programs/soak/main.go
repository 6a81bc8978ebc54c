// Command soak keeps a mixed load on the spore on PATH, and then checks that it left nothing behind
// and that the servers did not grow.
//
//	soak [-for 1h] [-pause 4s] [-seed 1] DIR
//
// DIR, which must not exist, holds all that spore keeps. The provider is a mock on loopback.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/testscript/process"
)

const (
	actsAtOnce  = 3
	reportEvery = 5 * time.Minute
	patience    = time.Minute
)

func main() {
	length := flag.Duration("for", time.Hour, "how long to keep the load on")
	pause := flag.Duration("pause", 4*time.Second, "the rest between bursts")
	seed := flag.Uint64("seed", 1, "the seed of the choices")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if flag.NArg() != 1 {
		log.Fatal("usage: soak [-for DURATION] [-pause DURATION] [-seed N] DIR")
	}
	check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))

	w := makeWorld(flag.Arg(0))
	log.Printf("soaking for %s on %s", *length, must(exec.LookPath("spore")))
	acts, random, done := w.acts(), rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
	for _, a := range acts {
		a.do()
		w.settle()
	}
	w.measure()
	start := time.Now()
	for reported := start; time.Since(start) < *length; time.Sleep(*pause) {
		var burst sync.WaitGroup
		for _, i := range random.Perm(len(acts))[:actsAtOnce] {
			done[acts[i].name]++
			burst.Go(acts[i].do)
		}
		stuck := time.AfterFunc(3*patience, func() { log.Fatalf("a burst is stuck: %q", commands(w.strangers())) })
		burst.Wait()
		stuck.Stop()
		w.settle()
		w.measure()
		if time.Since(reported) > reportEvery {
			reported = time.Now()
			log.Print(done, "; ", w.figures())
		}
	}
	log.Print(done, "; ", w.figures())
	w.finish()
	log.Printf("the load took %.1f%% of a core", 100*cpuTime().Seconds()/time.Since(start).Seconds())
	if len(faults.seen) > 0 {
		log.Fatalf("FAILED: %d faults, listed above", len(faults.seen))
	}
	fmt.Println("no process, descriptor, mount, socket or temporary file was left")
}

// faults lets the soak go on, so that one hour finds more than one.
var faults struct {
	sync.Mutex
	seen []string
}

func fail(format string, args ...any) {
	faults.Lock()
	defer faults.Unlock()
	faults.seen = append(faults.seen, fmt.Sprintf(format, args...))
	log.Printf("FAULT: "+format, args...)
}

// settle waits until only the servers run. Nothing else may wait for a child meanwhile, as it reaps orphans.
func (w *world) settle() {
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		left := w.strangers()
		if len(left) == 0 {
			break
		}
		if time.Now().After(deadline) {
			log.Fatalf("FAILED: processes outlived their turn: %q", commands(left))
		}
	}
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid == 0 || errors.Is(err, syscall.ECHILD) {
			return
		}
	}
}

// strangers are the processes that are not servers.
func (w *world) strangers() (others []process.Process) {
	for _, p := range must(process.Descendants(os.Getpid())) {
		if w.servers[p.PID] == nil {
			others = append(others, p)
		}
	}
	return others
}

func commands(processes []process.Process) (lines []string) {
	for _, p := range processes {
		lines = append(lines, p.Command())
	}
	return lines
}

func cpuTime() (total time.Duration) {
	for _, who := range []int{unix.RUSAGE_SELF, unix.RUSAGE_CHILDREN} {
		var usage unix.Rusage
		check(unix.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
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
