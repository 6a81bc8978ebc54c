package main

import (
	"bytes"
	"os"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/metrics"
	"github.com/spore/spore/pkg/spore"
)

func init() {
	register("metrics", reading, "Give health, spending, turns and latency as Prometheus metrics.", &metricsVerb{})
}

type metricsVerb struct {
	File string `arg:"" default:"-" help:"A file to replace, as for node_exporter's textfile collector. The default is stdout."`
}

func (v *metricsVerb) Run(flags *globals, host *spore.Host) error {
	if flags.JSON {
		return fault.New(fault.Usage, "metrics have no JSON form").Hint("use spore health --json, or spore usage --json")
	}
	if info, err := os.Lstat(v.File); v.File != "-" && err == nil && !info.Mode().IsRegular() {
		return fault.New(fault.Usage, "%s is not a regular file", v.File).Hint("name a file, or - for stdout")
	}
	text, err := metrics.Gather(host.Config)
	if err != nil {
		return err
	}
	if v.File != "-" {
		isOwn := func(head []byte) bool { return bytes.HasPrefix(head, []byte("# HELP spore_")) }
		if err := textfile.CheckReplaceable(v.File, "metrics", isOwn); err != nil {
			return err
		}
		return atomicfile.Replace(v.File, []byte(text), 0o644) // the collector runs as another user, so it must be readable by all
	}
	_, err = os.Stdout.WriteString(text)
	return err
}
