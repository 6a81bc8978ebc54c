// Command spore-schema checks JSON Schemas and answers, confined, for another of spore's processes.
package main

import (
	"os"

	"github.com/spore/spore/pkg/inspect/answer"
	"github.com/spore/spore/pkg/inspect/helper"
	"github.com/spore/spore/pkg/protocol/inspection"
)

func main() {
	os.Exit(helper.Program{
		Summary: "Checks answers against JSON Schemas, in a confined process. Only spore starts it.",
		Jobs:    []inspection.Job{inspection.SchemaJob},
		Methods: answer.Methods,
	}.Main(os.Args[1:]))
}
