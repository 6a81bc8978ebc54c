package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/recall"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	programs["recall"] = program{"Search data/memory/, and the older messages that are no longer in your context.", &recallProgram{}}
}

type recallProgram struct {
	Words []string `arg:"" passthrough:"" help:"Any text, or - to read it from stdin. Options come before it."`
	Limit int      `placeholder:"N" help:"At most this many hits."`
	JSON  bool     `name:"json" help:"Print one object a hit, with its anchor, score and text."`
}

func (p *recallProgram) Run() error {
	text := strings.Join(p.Words, " ")
	if text == "-" {
		piped, err := textfile.ReadAll("stdin", os.Stdin, 16*units.MB)
		if err != nil {
			return err
		}
		text = string(piped)
	}
	runner, err := door.Dial(nil)
	if err != nil {
		return err
	}
	defer runner.Close()
	var found recall.Found
	if err := runner.Call(context.Background(), recall.Method, recall.Query{Text: recall.Shorten(text), Limit: p.Limit}, &found); err != nil {
		return err
	}
	for _, problem := range found.Problems {
		cli.Notef("degraded: %s", problem)
	}
	if len(found.Hits) == 0 {
		cli.Notef("nothing in memory matches")
	}
	for _, hit := range found.Hits {
		if p.JSON {
			err = cli.JSON(hit)
		} else {
			_, err = fmt.Println(hit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
