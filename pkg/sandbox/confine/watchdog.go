package confine

import (
	"maps"
	"slices"
	"time"

	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/label"
)

const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 250 * time.Millisecond
	// fastestGrowth is about how many bytes a second a few threads can fault in.
	fastestGrowth = 4 << 30
)

// watchdog enforces the limits on processes, memory and idleness. It sleeps while no command has a process.
type watchdog struct {
	*commands
	seen   map[label.Label]lastActivity
	memory *meter
}

// lastActivity is the last change in a command's activity.
type lastActivity struct {
	activity uint64
	at       time.Time
}

func (w *watchdog) run() {
	for range w.watch {
		w.seen = map[label.Label]lastActivity{}
		if w.plan.RAM > 0 {
			w.memory = newMeter(w.plan, w.kernelKills.events != nil)
		}
		for pause, busy := shortestPause, true; busy; {
			time.Sleep(pause)
			var longest time.Duration
			longest, busy = w.look()
			pause = min(2*pause, longest)
		}
	}
}

// look checks the limits once. It returns how long the next check can wait, and whether one is needed.
func (w *watchdog) look() (pause time.Duration, busy bool) {
	usage := w.measure()
	pause = longestPause
	if w.plan.Processes > 0 && usage.tasks > w.plan.Processes {
		w.kill(usage.largest(byTasks), sandbox.ProcessLimit)
		return shortestPause, true
	}
	if w.plan.RAM > 0 {
		used := w.memory.measure(usage)
		if used > w.plan.RAM && w.memory.release(usage, noCommand) {
			return shortestPause, true
		}
		if used > w.plan.RAM && len(usage.groups) > 0 {
			victim := usage.largest(byMemory)
			w.kill(victim, sandbox.RAMLimit)
			w.memory.release(usage, victim)
			return shortestPause, true
		}
		pause = min(pause, max(shortestPause, time.Duration(float64(w.plan.RAM-used)/fastestGrowth*float64(time.Second))))
	}
	if w.plan.Processes > 0 && w.plan.TaskLimit == 0 {
		pause = min(pause, 5*shortestPause) // nothing else stops a fork loop
	}
	watching := w.endIdle(usage)
	return pause, watching || usage.commands > 0 && (w.plan.Processes > 0 || w.plan.RAM > 0)
}

// endIdle kills the commands that have been idle too long. It reports whether any running command has a limit on idleness.
func (w *watchdog) endIdle(usage usage) bool {
	w.mutex.Lock()
	running := slices.Collect(maps.Values(w.running))
	w.mutex.Unlock()
	seen := map[label.Label]lastActivity{}
	for _, command := range running {
		if command.idle == 0 {
			continue
		}
		last, known := w.seen[command.label]
		if activity := usage.groups[command.label].activity(); !known || activity != last.activity {
			last = lastActivity{activity, time.Now()}
		} else if time.Since(last.at) >= command.idle {
			w.kill(command.label, sandbox.IdleLimit)
		}
		seen[command.label] = last
	}
	w.seen = seen
	return len(seen) > 0
}
