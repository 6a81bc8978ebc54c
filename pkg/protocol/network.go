package protocol

import (
	"strings"

	"github.com/spore/spore/pkg/protocol/netrule"
)

// What the runner sends about the network on a run's connection.
const (
	// NetworkAuthority gives the PEM certificate of the CA that the broker uses to read requests inside TLS.
	NetworkAuthority = "network.authority"
	// NetworkServe takes a NetworkSpec and listening sockets: the proxy's, then one for each of its Forwards.
	NetworkServe = "network.serve"
	// NetworkFetch takes a Fetch and a pipe for the reply's body, and gives the reply's status.
	NetworkFetch = "network.fetch"
	// NetworkInbound takes a port, the socket of a client on the host and, if a server in the sandbox accepted, a socket to that
	// server. It answers once the connection has ended.
	NetworkInbound = "network.inbound"
	// NetworkClose ends every connection, and answers once they are all reported.
	NetworkClose = "network.close"
)

// What the broker sends about the network on a run's connection.
const (
	// NetworkCaller takes a token and gives its CallNo, or an error. A forwarded connection has the empty token.
	NetworkCaller = "network.caller"
	// NetworkAsk takes a Connection to a host that no rule allows, and gives true to allow it for the rest of the run.
	NetworkAsk = "network.ask"
	// NetworkAskChange takes a Connection that can change something elsewhere, and gives true to allow it.
	NetworkAskChange = "network.askChange"
	// NetworkRecord takes a Connection. For a refusal or a failure, the broker waits for the runner's answer before it tells the
	// client.
	NetworkRecord = "network.record"
)

// ProxyOnly is the argument of a broker whose descriptor 3 is one run's connection, with only these methods.
const ProxyOnly = "--proxy"

// NetworkSpec says what a run's proxy allows, and which secrets it has.
type NetworkSpec struct {
	Policy   netrule.Policy   `json:"policy"`
	Forwards []netrule.Target `json:"forwards,omitempty"`
	Secrets  []Secret         `json:"secrets,omitempty"`
	// Tokenless is true if the second socket also leads to the proxy. It is for clients that cannot send a token.
	Tokenless bool `json:"tokenless,omitempty"`
	// Ask says that NetworkAsk may allow a host that the policy does not.
	Ask     bool    `json:"ask,omitempty"`
	Changes Changes `json:"changes,omitempty"`
	// Capture lists the hosts whose requests and replies are recorded in full.
	Capture []netrule.Pattern `json:"capture,omitempty"`
}

// Changes says what becomes of a request that can change something elsewhere. If it is empty, the rules alone decide.
type Changes string

// The ways to hold such a request back.
const (
	RefuseChanges Changes = "refuse"
	AskForChanges Changes = "ask"
)

// Secret is a value that the proxy puts in place of a placeholder.
type Secret struct {
	Name        string `json:"name"`
	Env         string `json:"env"`
	Placeholder string `json:"placeholder"`
	Value       string `json:"value"`
	// Login, if set, is the file of a sign-in, whose current token is sent in place of Value.
	Login string `json:"login,omitempty"`
	// TLS lists the hosts that get the secret over TLS. Plain lists those that also get it without TLS.
	TLS   []netrule.Pattern `json:"tls,omitempty"`
	Plain []netrule.Pattern `json:"plain,omitempty"`
	// Databases are the PostgreSQL servers whose password it is.
	Databases []Database `json:"databases,omitempty"`
}

// Database is a PostgreSQL server.
type Database struct {
	netrule.Target
	// SSLMode is disable, require or verify-full, as in libpq. If it is empty, verify-full applies to every server that is not on
	// loopback.
	SSLMode string `json:"sslMode,omitempty"`
}

// Fetch is a request to a source, complete with its keys.
type Fetch struct {
	Source string            `json:"source"`
	Call   CallNo            `json:"call,omitempty"`
	Method string            `json:"method"`
	URL    string            `json:"url"`
	Header map[string]string `json:"header,omitempty"`
	Body   []byte            `json:"body,omitempty"`
	// Keys are masked in the reply and in the record.
	Keys []string `json:"keys,omitempty"`
}

// Via is the way by which a connection left.
type Via string

// The ways out.
const (
	ViaHTTP    Via = "http"    // a plain request to the proxy
	ViaConnect Via = "connect" // a tunnel, or a request within a tunnel that the proxy reads
	ViaForward Via = "forward" // the same, on the port of a host:port rule
	ViaPort    Via = "port"    // the one way in: from the host, to a port of the definition's ports
	ViaSource  Via = "source"
)

// Connection is the record of one tunnel or, if the proxy reads the requests, of one request.
type Connection struct {
	// No counts within the run. A connection that lasts is reported twice, first as Open.
	No   int64  `json:"no"`
	Open bool   `json:"open,omitempty"`
	Call CallNo `json:"callNo,omitempty"`
	Via  Via    `json:"via"`
	netrule.Target
	// Address is the one that was dialled or refused.
	Address string `json:"address,omitempty"`
	// Private marks a target that only a rule with its port can allow.
	Private bool   `json:"private,omitempty"`
	Method  string `json:"method,omitempty"`
	// Path has no query, since clients put credentials of their own there.
	Path   string `json:"path,omitempty"`
	Status int    `json:"status,omitempty"`
	// Sent and Received count a tunnel's bytes, or a request's bodies.
	Sent       int64 `json:"sent"`
	Received   int64 `json:"received"`
	DurationMs int64 `json:"durationMs"`
	Allowed    bool  `json:"allowed"`
	// Rule is the one that decided, or the name of the source.
	Rule string `json:"rule,omitempty"`
	// Secrets names the secrets that were put in place of placeholders.
	Secrets []string `json:"secrets,omitempty"`
	// Error is why it was refused or failed, and Allow is the rule that would have allowed it.
	Error string `json:"error,omitempty"`
	Allow string `json:"allow,omitempty"`
	// Line is the definition's whole `network:` line, with the Allow rule added. The runner sets it.
	Line string `json:"line,omitempty"`
	// Capture goes from the broker to the runner, which stores it apart from the event.
	Capture *Capture `json:"capture,omitempty"`
	// CaptureCut says that a body was too long to be captured whole.
	CaptureCut bool `json:"captureCut,omitempty"`
}

// Capture is a request and its reply, with their credentials overwritten.
type Capture struct {
	URL           string `json:"url"`
	RequestHeader string `json:"requestHeader"`
	RequestBody   []byte `json:"requestBody"`
	ReplyHeader   string `json:"replyHeader"`
	ReplyBody     []byte `json:"replyBody"`
}

// Trouble is one line that says why the connection was refused, or failed.
func (c Connection) Trouble() string {
	if c.Allowed {
		return "cannot reach " + c.String() + ": " + c.Error
	}
	return "refused " + strings.TrimSpace(c.Method+" "+c.String()) + ": " + c.Error
}

// Explain is Trouble with the next step, for the agent.
func (c Connection) Explain() string {
	if c.Allow == "" {
		return c.Trouble()
	}
	return c.Trouble() + "; the user can allow it by adding `" + c.Allow + "` to the network rules"
}

// EventName makes a Connection the payload of an event.
func (Connection) EventName() string { return "connection" }
