package inspection

import (
	"context"
	"encoding/json"
	"sync"
)

// The methods of ParseJob. Each returns what it has read as JSON, since gob cannot tell an empty list from a missing one.
var (
	ParsePrecursor = Method[Text, []byte]{"parse.precursor", "reading the precursor", parseTime}
	ParseMCP       = Method[Text, []byte]{"parse.mcp", "reading the project's MCP servers", parseTime}
	ParseEnvFile   = Method[Text, []byte]{"parse.envfile", "reading an MCP server's envFile", parseTime}
	ParseSpens     = Method[Text, []byte]{"parse.spens", "reading the project's settings", parseTime}
)

var parsers = sync.OnceValue(func() *pool { return newPool(ParseJob) })

// Parse calls a method of ParseJob, and fills in a value of the type that the method reads.
func Parse(ctx context.Context, method Method[Text, []byte], text Text, value any) error {
	parsed, err := method.Call(ctx, parsers(), text)
	if err != nil {
		return err
	}
	return json.Unmarshal(parsed, value)
}
