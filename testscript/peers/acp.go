package peers

// The ACP clients that drive spore-acp in the tests. They need Node.
var (
	Acpx   = Package{name: "acpx", version: "0.19.1", npm: true}
	ACPSDK = Package{name: "@agentclientprotocol/sdk", version: "2.14.0", npm: true}
)
