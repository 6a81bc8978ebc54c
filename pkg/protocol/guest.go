package protocol

import "github.com/spore/spore/pkg/protocol/message"

// What the runner sends about a third-party agent, on that agent's connection. The code calls such an agent a guest.
const (
	// GuestServe takes the placeholder that the agent uses as its key, and a listening socket. The agent calls that socket as if
	// it were its provider.
	GuestServe = "guest.serve"
	// GuestWindow takes a model's name, and gives its window in tokens as its server states it, or zero. It comes before GuestServe.
	GuestWindow = "guest.window"
	// GuestSync does nothing. Once it is answered, the runner has received all of the broker's earlier reports.
	GuestSync = "guest.sync"
	// GuestClose cuts the agent's calls short, and answers once they are all reported.
	GuestClose = "guest.close"
)

// What the broker sends about each of a third-party agent's requests, in this order.
const (
	// GuestSecrets takes the number of secrets that the broker already has, and gives the rest. The broker masks them in the
	// request.
	GuestSecrets = "guest.secrets"
	// GuestBegin takes a GuestCall and gives a GuestLeave, or an error if no call may be made.
	GuestBegin = "guest.begin"
	// GuestEnd takes a GuestReply. It is sent before the agent gets the end of that reply.
	GuestEnd = "guest.end"
	// GuestRecord has an Exchange attached. It is all that is sent about a request that the broker refuses.
	GuestRecord = "guest.record"
)

// GuestReply is what came of one request.
type GuestReply struct {
	ModelResult
	// Aside marks a request that offered no tools, such as one for a title. It is no part of the conversation.
	Aside bool `json:"aside,omitempty"`
	// Undecoded is true if spore could not read the reply. The agent may still have understood it.
	Undecoded bool `json:"undecoded,omitempty"`
}

// GuestCall announces a request.
type GuestCall struct {
	// Results answer tool calls of earlier replies. Each is sent once.
	Results []message.Message `json:"results,omitempty"`
	Aside   bool              `json:"aside,omitempty"`
}

// GuestLeave is the runner's permission to send a request.
type GuestLeave struct {
	Ceilings Ceilings `json:"ceilings"`
	// Note, if set, is added to the end of the history for the model to read.
	Note string `json:"note,omitempty"`
}

// Exchange is a request and its reply as they were on the wire, without headers.
type Exchange struct {
	Path   string `json:"path"`
	Model  string `json:"model,omitempty"`
	Status int    `json:"status"`
	// Refusal is why the request was not sent.
	Refusal string `json:"refusal,omitempty"`
	// Chains names the last piece of each chain. Joined in order, their texts are the request.
	Chains []string `json:"chains"`
	// Pieces are those that the run has not sent before.
	Pieces []Piece `json:"pieces,omitempty"`
	Reply  string  `json:"reply"`
}

// Piece is a part of a request. Its hash covers its parent's hash. So a request whose history has grown shares all of its earlier
// pieces with the last.
type Piece struct {
	Hash   string `json:"hash"`
	Parent string `json:"parent,omitempty"`
	Text   string `json:"text"`
}
