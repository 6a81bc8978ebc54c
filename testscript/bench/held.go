package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spore/spore/testscript/process"
)

// residentMiB sums the RSS of the processes whose command line starts with prefix.
func residentMiB(prefix string) (float64, error) { return heldMiB(prefix, process.Process.RSS) }

func proportionalMiB() (float64, error) { return heldMiB("", process.Process.PSS) }

// heldMiB fails if a process cannot be read, since leaving it out would flatter the sum.
func heldMiB(prefix string, size func(process.Process) (int64, error)) (sum float64, err error) {
	all, err := process.Descendants(os.Getpid())
	for _, p := range all {
		if strings.HasPrefix(p.Command(), prefix) {
			bytes, failure := size(p)
			sum, err = sum+float64(bytes)/(1<<20), cmp.Or(err, failure)
		}
	}
	return sum, err
}
