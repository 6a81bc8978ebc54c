package testscript

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

func init() { commands["results"] = saveResults }

// saveResults writes each tool result in a mock's last request, as the model saw it, to result/CALL-ID.
func saveResults(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) != 1, "results MOCK")
	log := strings.TrimSpace(ts.ReadFile(args[0] + ".log"))
	var last mockprovider.Request
	ts.Check(json.Unmarshal([]byte(log[strings.LastIndexByte(log, '\n')+1:]), &last))
	ts.Check(os.MkdirAll(ts.MkAbs("result"), 0o755))
	for _, m := range last.Messages {
		if m.Role == message.ToolRole {
			ts.Check(os.WriteFile(ts.MkAbs("result/"+m.CallID), []byte(m.Text), 0o644))
		}
	}
}
