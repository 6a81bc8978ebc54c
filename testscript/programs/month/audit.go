package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata"
)

// work is a line of spore work ls.
type work struct {
	Spore, Origin, State, Error, Detail string
	WorkNo                              int
	Slot                                time.Time
	Attempts                            []struct{}
}

func (w *world) work(args ...string) (all []work) {
	w.check(json.Unmarshal([]byte(w.spore(append([]string{"work", "ls", "--json"}, args...)...)), &all))
	return all
}

func (w *world) openWork() int {
	return len(slices.DeleteFunc(w.work(), func(k work) bool { return k.State == "given-up" }))
}

// auditor compares what was asked for, as this program reckons it, with the record and with what reached the owner.
type auditor struct {
	*world
	counts   map[string]int
	problems []string
}

func (a *auditor) complain(format string, args ...any) {
	a.problems = append(a.problems, fmt.Sprintf(format, args...))
}

func (w *world) audit() []string {
	a := &auditor{world: w, counts: map[string]int{}}
	w.tick() // for a slot or a delivery that was still waiting
	w.tick()
	for _, p := range w.plans {
		works := w.work(p.name, "--all")
		a.slots(p, works)
		a.webhooks(p, works)
		a.answers(p, works)
	}
	for _, what := range slices.Sorted(maps.Keys(a.counts)) {
		fmt.Printf("%-32s %d\n", what, a.counts[what])
	}
	for _, needed := range []string{"slots done after a retry", "webhooks done after a retry", "slots passed over", "webhooks given-up"} {
		if a.counts[needed] == 0 {
			a.complain("the month had no %s, so it proves too little", needed)
		}
	}
	// One command for each spore finishes all that was given up.
	for _, p := range w.plans {
		w.spore("work", "retry", p.name)
	}
	w.awaitRest()
	w.tick()
	for _, left := range w.work() {
		a.complain("after spore work retry, this is left: %+v", left)
	}
	for _, p := range w.plans {
		answers := strings.Join(w.desk.texts("/answer", p.name, "hook"), " ")
		for _, word := range p.webhooks {
			if !strings.Contains(answers, word) {
				a.complain("%s never answered %s", p.name, word)
			}
		}
	}
	return a.problems
}

var passedOver = regexp.MustCompile(`missed its slots from (\S+ \S+) .*the slot of (\S+ \S+) \S+ runs in their place`)

func (a *auditor) slots(p *plan, works []work) {
	paris, err := time.LoadLocation("Europe/Paris")
	a.check(err)
	notices := a.desk.texts("/failure", p.name, "schedule")
	for day := start; day.Before(a.reached.Add(24 * time.Hour)); day = day.AddDate(0, 0, 1) {
		slot := time.Date(day.Year(), day.Month(), day.Day(), p.hour, 0, 0, 0, paris)
		if slot.After(a.reached) || !p.daily && int(slot.Weekday()) != p.weekday {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(works), func(k work) bool { return !k.Slot.Equal(slot) })
		covers := func(notice string) bool {
			span, wall := passedOver.FindStringSubmatch(notice), slot.Format("2006-01-02 15:04")
			return span != nil && span[1] <= wall && wall < span[2]
		}
		switch {
		case len(own) == 1:
			a.ending("slots", own[0], notices)
		case len(own) == 0 && slices.ContainsFunc(notices, covers):
			a.counts["slots passed over"]++
		default:
			a.complain("%s: the slot of %s is %d pieces of work, and was not reported", p.name, slot, len(own))
		}
	}
}

func (a *auditor) webhooks(p *plan, works []work) {
	logged := 0
	for line := range strings.Lines(a.spore("hook", "log", p.name, "--json", "-n", "1000")) {
		var entry struct{ WorkNo int }
		a.check(json.Unmarshal([]byte(line), &entry))
		at := slices.IndexFunc(works, func(k work) bool { return k.WorkNo == entry.WorkNo })
		if at < 0 {
			a.complain("%s: a delivery became no work: %s", p.name, line)
			continue
		}
		a.ending("webhooks", works[at], a.desk.texts("/failure", p.name, "hook"))
		logged++
	}
	if logged != len(p.webhooks) {
		a.complain("%s accepted %d webhooks, and its log has %d", p.name, len(p.webhooks), logged)
	}
}

// ending requires that work is done, or that a notice has told why not. Late and replaced slots share a notice with those that follow.
func (a *auditor) ending(kind string, k work, notices []string) {
	told := func(words string) bool {
		return slices.ContainsFunc(notices, func(notice string) bool { return strings.Contains(notice, words) })
	}
	switch {
	case k.State == "done" && len(k.Attempts) > 1:
		a.counts[kind+" done after a retry"]++
	case k.State == "done",
		k.State == "given-up" && told(fmt.Sprintf("was given up: %s; spore work retry %s %d ", k.Detail, k.Spore, k.WorkNo)),
		k.State == "given-up" && k.Error == "TOO_LATE" && told("missed its slot of"),
		k.State == "dropped" && kind == "slots" && told("took its place"):
		a.counts[kind+" "+k.State]++
	default:
		a.complain("neither done nor reported: %+v", k)
	}
}

// answers requires one answer for each piece that is done, so that none ran twice, and one ping for each such slot.
func (a *auditor) answers(p *plan, works []work) {
	done := map[string]int{}
	for _, k := range works {
		if k.State == "done" {
			done[k.Origin]++
		}
	}
	for _, want := range [][2]string{{"/answer", "hook"}, {"/answer", "schedule"}, {"/ping", "schedule"}} {
		if got := len(a.desk.texts(want[0], p.name, want[1])); got != done[want[1]] {
			a.complain("%s: %d pieces of its %s are done, and %s got %d", p.name, done[want[1]], want[1], want[0], got)
		}
	}
}
