package sandbox

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// HasBackground reports whether anything may be running besides the agent. It is for a sandbox in which a command has run.
func (s *Sandbox) HasBackground() bool {
	expected := 1
	if s.plan.Mode == Contained {
		expected++ // the first process of the commands' own PID namespace
	}
	processes := []string{strconv.Itoa(s.confine.Pid)}
	for i := 0; i < len(processes) && len(processes) <= 1+expected; i++ {
		lists, _ := filepath.Glob("/proc/" + processes[i] + "/task/*/children")
		if len(lists) == 0 {
			return true // this kernel does not say
		}
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			processes = append(processes, strings.Fields(string(children))...)
		}
	}
	return len(processes) > 1+expected
}
