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

// checkArgs has a service's program check its own arguments. With --for-unit, the program either refuses them, or prints
// them as Args does, with each path made absolute. It does nothing else.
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
		why = why[:at] // drop the error's type
	}
	return nil, fault.New(fault.Usage, "%s would not run with those arguments: %s", name, cmp.Or(why, "those arguments make the program print something and exit"))
}

// Args builds a program's flags from pairs of a name and a value. Those with no value are left out.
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
