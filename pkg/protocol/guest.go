package protocol

import "github.com/spore/spore/pkg/protocol/message"

// What the runner sends about a third-party agent, a guest, on its run's connection.
const (
	// GuestServe takes the placeholder that the guest has for a key, and the listening socket that it takes for its provider.
	GuestServe = "guest.serve"
	// GuestWindow takes a model's name, and gives its window in tokens as its server states it, or zero. It comes before GuestServe.
	GuestWindow = "guest.window"
	// GuestSync does nothing. Its answer comes after all that the broker had reported.
	GuestSync = "guest.sync"
	// GuestClose cuts the guest's calls short, and answers once they are all reported.
	GuestClose = "guest.close"
)

// What the broker sends about each of a guest's requests, in this order.
const (
	// GuestSecrets takes how many secrets the broker has, and gives the rest. They are scrubbed from the request.
	GuestSecrets = "guest.secrets"
	// GuestBegin takes a GuestCall and gives a GuestLeave, or an error if no call may be made.
	GuestBegin = "guest.begin"
	// GuestEnd takes a GuestReply, before the guest has the end of it.
	GuestEnd = "guest.end"
	// GuestRecord has an Exchange attached. It is all that is sent about a request that the broker refuses.
	GuestRecord = "guest.record"
)

// GuestReply is what came of one request.
type GuestReply struct {
	ModelResult
	// Aside marks a request that offered no tools, such as one for a title. It is no part of the conversation.
	Aside bool `json:"aside,omitempty"`
	// Undecoded says that the failure may be only spore's, in reading a reply that the guest understood.
	Undecoded bool `json:"undecoded,omitempty"`
}

// GuestCall announces a request.
type GuestCall struct {
	// Results answer tool calls of earlier replies. Each is sent once.
	Results []message.Message `json:"results,omitempty"`
	Aside   bool              `json:"aside,omitempty"`
}

// GuestLeave lets a request go.
type GuestLeave struct {
	Ceilings Ceilings `json:"ceilings"`
	// Note, if any, is for the model to read last.
	Note string `json:"note,omitempty"`
}

// Exchange is a request and its reply as they were on the wire, without headers.
type Exchange struct {
	Path   string `json:"path"`
	Model  string `json:"model,omitempty"`
	Status int    `json:"status"`
	// Refusal is why the request never left.
	Refusal string `json:"refusal,omitempty"`
	// Chains names the last piece of each chain. Joined in order, their texts are the request.
	Chains []string `json:"chains"`
	// Pieces are those that the run has not sent before.
	Pieces []Piece `json:"pieces,omitempty"`
	Reply  string  `json:"reply"`
}

// Piece is a part of a request. Its hash covers its parent's, so a history that grows shares all of its past.
type Piece struct {
	Hash   string `json:"hash"`
	Parent string `json:"parent,omitempty"`
	Text   string `json:"text"`
}
