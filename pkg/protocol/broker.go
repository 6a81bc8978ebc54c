// Package protocol is what the runner, the broker and the agent say to one another over package rpc.
package protocol

import (
	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/price"
)

// The runner starts `spore-broker STATE_DIR` with its control connection on descriptor 3.
// The broker exits when that closes.
const (
	// BrokerExpect takes the URL of a provider that a run is about to call, so that the broker can connect ahead.
	BrokerExpect = "expect"
	// BrokerOpen takes a RunSpec and one file, the run's own connection. Closing that ends the run.
	BrokerOpen = "open"
)

// With a shared ledger, the database's address follows STATE_DIR.
const (
	// LedgerPassword is the variable that holds the database's password.
	LedgerPassword = "SPORE_LEDGER_PASSWORD"
	// RefreshOnly has the broker copy the shared ledger's totals to this machine, and exit.
	RefreshOnly = "--refresh"
)

// What the runner sends on a run's connection. They take effect in the order sent.
const (
	// BrokerLoad takes a Prompt and one file of message.Message as JSON lines, and replaces the context.
	BrokerLoad = "load"
	// BrokerCall takes a ModelCall and gives a ModelResult. A run has one at a time.
	BrokerCall = "call"
	// BrokerCancel cuts the current call short. That call then answers with what it has cost.
	BrokerCancel = "cancel"
)

// What the broker sends on a run's connection.
const (
	// BrokerDelta is a message.Delta of the reply.
	BrokerDelta = "delta"
	// BrokerRetry is a Retry. The runner must discard the deltas that the call has sent so far.
	BrokerRetry = "retry"
	// BrokerQueued is true when a call of a Batch begins to wait in the queue, and false when the wait is over.
	BrokerQueued = "queued"
	// BrokerThrottled is a Throttled. It is sent for calls that are not part of a Batch, since somebody may be waiting for those.
	BrokerThrottled = "throttled"
	// BrokerOmit is an Omission. Each is sent only once in a run.
	BrokerOmit = "omit"
	// BrokerKey takes a provider's name, and gives what its key command prints.
	BrokerKey = "key"
)

// Passing reports whether a provider's failure is temporary, and so may end without anyone's help.
func Passing(failure fault.Type) bool {
	return failure == fault.RateLimit || failure == fault.ProviderUnavailable || failure == fault.NetError
}

// Fatal reports whether every other call will fail in the same way, until a person acts. A batch stops at the first such failure.
func Fatal(failure fault.Type) bool {
	return failure == fault.AuthInvalid || failure == fault.MissingKey || failure == fault.QuotaExhausted || failure == fault.LedgerUnreachable ||
		failure == fault.ModelNotFound || failure == fault.ProviderDown
}

// API is a provider's wire format.
type API string

// The wire formats, and the scripted provider, which has none.
const (
	Messages  API = "messages"
	Responses API = "responses"
	Chat      API = "chat"
	Script    API = "script"
)

// Cloud is a host of models with addresses and credentials of its own kind.
type Cloud string

// The clouds. Azure is used only for addresses with an api-version, since Azure's other addresses work like OpenAI's.
const (
	Azure   Cloud = "azure"
	Bedrock Cloud = "bedrock"
	Vertex  Cloud = "vertex"
)

// AWSKey signs requests to Amazon.
type AWSKey struct {
	ID      string `json:"id"`
	Secret  string `json:"secret"`
	Session string `json:"session,omitempty"`
}

// Route is all that the broker needs in order to call one model.
type Route struct {
	// Model is provider/id, as definitions name it, and ID is the part that the provider knows.
	Model    string `json:"model"`
	Provider string `json:"provider"`
	ID       string `json:"id"`
	API      API    `json:"api"`
	// URL is the base that /messages, /responses or /chat/completions is added to.
	URL string `json:"url,omitempty"`
	Key string `json:"key,omitempty"`
	// KeyPlace tells a person where the key is set.
	KeyPlace string `json:"keyPlace,omitempty"`
	// Login, in place of a Key, is the file of a sign-in that the broker refreshes.
	Login string `json:"login,omitempty"`
	// KeyCommand, in place of a Key, tells the broker to ask for the key with BrokerKey.
	KeyCommand bool `json:"keyCommand,omitempty"`
	// Headers go with every request, and Secrets are the values in them that came from variables.
	Headers map[string]string `json:"headers,omitempty"`
	Secrets []string          `json:"secrets,omitempty"`
	// Version is Azure's api-version or, where the default will not do, the version of Messages.
	Version string `json:"version,omitempty"`
	Cloud   Cloud  `json:"cloud,omitempty"`
	// AWS, in place of a Key, signs requests for the Region.
	AWS    AWSKey `json:"aws,omitzero"`
	Region string `json:"region,omitempty"`
	// Effort and Temperature are what the definition asks for, which the model may not have.
	Effort      price.Effort `json:"effort,omitempty"`
	Temperature *float64     `json:"temperature,omitempty"`
	// Script is the text of a scripted provider's file.
	Script string      `json:"script,omitempty"`
	Price  price.Model `json:"price"`

	// Refused lists the parameters that the server will not take, and LongCache asks it to keep the prompt
	// for an hour. The broker sets both from what it sees.
	Refused   []string `json:"-"`
	LongCache bool     `json:"-"`
}

// RunSpec opens a run. A run is the work of one agent: a turn's own, or one of its sub-agents.
type RunSpec struct {
	ID string `json:"id"`
	// Tree is the id shared by a turn's run and all of its sub-agents.
	Tree  string `json:"tree"`
	Spore string `json:"spore"`
	// Routes are the only models that the run may call.
	Routes []Route `json:"routes"`
	// Fallback lists the models to try, in order, when the one asked for is down or out of quota.
	Fallback []string `json:"fallback,omitempty"`
	// Budget names a limit that is shared with other processes.
	Budget string `json:"budget,omitempty"`
	// Batch marks a run that is one of many: a sub-agent, or an item of a batch. Its calls let all other calls go first, and wait
	// in the queue past any Deadline.
	Batch bool `json:"batch,omitempty"`
}

// Prompt is the part of the context that comes before the messages.
type Prompt struct {
	System string         `json:"system"`
	Tools  []message.Tool `json:"tools,omitempty"`
	// KeepMedia fails a call that would have to leave out an image or a PDF.
	KeepMedia bool `json:"keepMedia,omitempty"`
	// Schema is the JSON Schema of the answer, if it has one.
	Schema string `json:"schema,omitempty"`
	// CacheKey is the same for every request that extends this context.
	CacheKey string `json:"cacheKey"`
	// Known is how many tokens the provider counted in the first KnownMessages messages, prompt included.
	Known         int64 `json:"known,omitempty"`
	KnownMessages int   `json:"knownMessages,omitempty"`
	// CachedAt is when the provider counted them, in Unix milliseconds.
	CachedAt int64 `json:"cachedAt,omitempty"`
}

// Ceilings are the hard limits that a call is admitted against. Zero is no limit.
type Ceilings struct {
	Run    money.Micros `json:"run,omitempty"`
	Tree   money.Micros `json:"tree,omitempty"`
	Budget money.Micros `json:"budget,omitempty"`
	Day    money.Micros `json:"day,omitempty"`
	Month  money.Micros `json:"month,omitempty"`
	// AccountDay is the day's limit for the calls that name the same Account.
	AccountDay money.Micros `json:"accountDay,omitempty"`
	Account    string       `json:"account,omitempty"`
	// Alone is true if nothing else in the turn is about to call a model. A sub-agent then need not leave any of Tree for others.
	Alone bool `json:"alone,omitempty"`
}

// ModelCall asks for the next reply.
type ModelCall struct {
	Model string `json:"model"`
	// Item lets one connection serve many runs in a row. It is the id of this call's run, and a new id empties the context. Such a
	// call sends no deltas, and fails with fault.HardLimit at its Deadline.
	Item string `json:"item,omitempty"`
	// Append is added to the context first, even if the call fails. The broker does not add a reply by itself, so the next Append
	// must contain it.
	Append []message.Message `json:"append,omitempty"`
	// Aside is a last user message for this call alone. It gets a reply with no tool calls and no deltas.
	Aside string `json:"aside,omitempty"`
	// Ordinal counts the conversation's earlier replies. The scripted provider uses it to choose the next one.
	Ordinal  int      `json:"ordinal"`
	Ceilings Ceilings `json:"ceilings"`
	// Deadline is the run's hard time limit, in Unix milliseconds. No retry waits past it.
	Deadline int64 `json:"deadline,omitempty"`
}

// ModelResult is a reply or a Failure. Either way, Charges lists what each attempt cost.
type ModelResult struct {
	// Model is the last that was tried, which may be a fallback.
	Model   string          `json:"model,omitempty"`
	Reply   message.Message `json:"reply"`
	Stop    message.Stop    `json:"stop,omitempty"`
	Failure *fault.Error    `json:"failure,omitempty"`
	Charges []Charge        `json:"charges,omitempty"`
	// Window is the context window of the model that replied, if it is known or a refusal has named it.
	Window int64 `json:"window,omitempty"`
	// WaitedMs is how long the call waited in the queue.
	WaitedMs int64 `json:"waitedMs,omitempty"`
	// Unexplained marks a request that was refused for no reason that the broker knows. A smaller context may pass.
	Unexplained bool `json:"unexplained,omitempty"`
}

// Charge is one request to a provider, as the ledger settled it.
type Charge struct {
	Model string        `json:"model"`
	Usage message.Usage `json:"usage"`
	Cost  money.Micros  `json:"cost"`
	// Estimated marks usage that the provider did not report in full.
	Estimated bool  `json:"estimated,omitempty"`
	Unpriced  bool  `json:"unpriced,omitempty"`
	ElapsedMs int64 `json:"elapsedMs"`
}

// Retry says that a call is being made again, perhaps to another model.
type Retry struct {
	Model  string `json:"model"`
	Why    string `json:"why"`
	WaitMs int64  `json:"waitMs"`
}

// Throttled says that a call waits for about WaitMs, because its model is at the provider's rate limit.
type Throttled struct {
	Model  string `json:"model"`
	WaitMs int64  `json:"waitMs"`
}

// Omission is a file or a setting that was left out of a model call.
type Omission struct {
	What string `json:"what"`
	Why  string `json:"why"`
}
