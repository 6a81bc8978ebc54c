// Command spore-schema checks answers against JSON Schemas, in a confined process. Only spore starts it.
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
