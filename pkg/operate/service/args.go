package service

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
)

// checkArgs asks a service's program about its arguments, since only that knows them. With --for-unit it does
// nothing but refuse them, or print them as Args, with each path made absolute.
func checkArgs(program string, args []string) (vetted []string, err error) {
	var stderr bytes.Buffer
	asking := exec.Command(program, append([]string{"--for-unit"}, args...)...)
	asking.Env, asking.Stderr = append(os.Environ(), "LOG_FORMAT="), &stderr
	if out, err := asking.Output(); err == nil && json.Unmarshal(out, &vetted) == nil {
		return vetted, nil
	}
	name := filepath.Base(program)
	why := plain.Line(strings.TrimPrefix(stderr.String(), name+": "), 400)
	if at := strings.LastIndex(why, " ("); at >= 0 {
		why = why[:at] // its type
	}
	return nil, fault.New(fault.Usage, "%s would not run with those arguments: %s", name, cmp.Or(why, "those arguments make the program print something and exit"))
}

// Args spells out a program's flags, from pairs of a name and a value. Those with no value are left out.
func Args(asJSON bool, pairs ...string) []string {
	args := []string{}
	if asJSON {
		args = append(args, "--json")
	}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			args = append(args, pairs[i], pairs[i+1])
		}
	}
	return args
}
