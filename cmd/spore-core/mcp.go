package main

func init() { register("mcp", machine, "Sign in to a remote MCP server, or out.", &mcpVerb{}) }

type mcpVerb struct {
	Login  mcpLogin  `cmd:"" help:"Sign in to a remote MCP server."`
	Logout mcpLogout `cmd:"" help:"Forget the sign-in."`
}

type mcpLogin struct {
	Server string `arg:"" help:"Its name in mcp.json or in this directory's .mcp.json, or its URL."`
}

func (v *mcpLogin) Run(flags *globals) error {
	return execSibling("spore-login", flags, "--mcp="+v.Server)
}

type mcpLogout mcpLogin

func (v *mcpLogout) Run(flags *globals) error {
	return execSibling("spore-login", flags, "--mcp="+v.Server, "--out")
}
