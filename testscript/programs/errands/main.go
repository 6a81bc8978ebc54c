// Command errands runs the batch in a JSON file through spore.RunBatch, and prints each result as a line.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"os"

	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func main() {
	var options spore.BatchOptions
	flag.IntVar(&options.AtOnce, "at-once", 0, "")
	flag.BoolVar(&options.Retry, "retry", false, "")
	flag.Parse()
	cli.Exit("errands", run(flag.Arg(0), options), false)
}

func run(path string, options spore.BatchOptions) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var errands []spore.Errand
	if err := json.Unmarshal(text, &errands); err != nil {
		return err
	}
	host, err := spore.Open()
	if err != nil {
		return err
	}
	results, err := host.RunBatch(context.Background(), errands, options)
	for _, result := range results {
		_ = cli.JSON(result)
	}
	return err
}
