package mcpspec

// What $SPORE_MCP asks the runner.
const (
	// MethodList gives the servers' names.
	MethodList = "mcp.list"
	// MethodUse takes a Use and two files: one that holds a tool's arguments, and one for what is to be printed.
	// The runner passes all three on to the server's keeper, by the same method.
	MethodUse = "mcp.use"
)

// A keeper is the process that holds a server's session for the rest of a turn. The runner starts it in the sandbox.
const (
	// KeepArg is the hidden argument that makes spore-mcp a keeper, which answers on descriptor 3.
	KeepArg = "--keep"
	// MethodKeep takes the Server.
	MethodKeep = "mcp.keep"
	// MethodCancel takes the ID of a Use.
	MethodCancel = "mcp.cancel"
)

// Action is what a Use does.
type Action string

// The actions.
const (
	ListTools     Action = "tools"
	DescribeTool  Action = "describe"
	CallTool      Action = "call"
	ListResources Action = "resources"
	ReadResource  Action = "read"
)

// Use is one request to a server.
type Use struct {
	Server string `json:"server"`
	Action Action `json:"action"`
	// Subject is a tool's name or a resource's URI.
	Subject string `json:"subject,omitempty"`

	// The runner sets the rest. Proxy has the token of the tool call that asks.
	ID    int64  `json:"id,omitempty"`
	Proxy string `json:"proxy,omitempty"`
	// Note, if set, is a remark about the server that is printed before its answer.
	Note string `json:"note,omitempty"`
}
