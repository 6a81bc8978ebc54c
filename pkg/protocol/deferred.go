package protocol

import (
	"encoding/json"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
)

// What the runner sends on a run's connection to use a provider's batch API. They use the run's first route, and come one at a time.
const (
	// BrokerDraft takes a DraftCall and gives a Draft. It sends nothing.
	BrokerDraft = "draft"
	// BrokerPark reserves money for a submission. It takes a Parking, and gives the amount that now counts as spent.
	BrokerPark = "park"
	// BrokerUnpark takes a Submission, and replaces the money that was reserved for it with its Cost. It gives false if this
	// machine has reserved nothing for it.
	BrokerUnpark = "unpark"
	// BrokerSubmit takes a Submission and one file of DeferredRequest as JSON lines, and gives a SubmissionState.
	BrokerSubmit = "submit"
	// BrokerCollect takes a Submission and one file, and gives a SubmissionState. If that is Ended, the file has DeferredReply as JSON lines.
	BrokerCollect = "collect"
)

// DraftCall asks for the request that continues the messages.
type DraftCall struct {
	Messages []message.Message `json:"messages"`
	// Most is what the call may cost. Shared asks for a modest output limit, since other calls need the same money.
	Most   money.Micros `json:"most"`
	Shared bool         `json:"shared,omitempty"`
}

// Draft is a request that can be submitted, or the reason why there is none.
type Draft struct {
	Body json.RawMessage `json:"body,omitempty"`
	// Cost is the most that the request can cost. Short is true if Shared has lowered its output limit.
	Cost  money.Micros `json:"cost"`
	Short bool         `json:"short,omitempty"`
	// MaxRequests and MaxBytes bound one submission. Each request counts as its Body and DeferredFraming.
	MaxRequests int          `json:"maxRequests"`
	MaxBytes    int64        `json:"maxBytes"`
	Failure     *fault.Error `json:"failure,omitempty"`
}

// DeferredFraming is more than any provider puts around one request, in bytes.
const DeferredFraming = 160

// Parking asks to reserve as much of Most as the limits have left. It fails if that is under Least.
type Parking struct {
	Name     string       `json:"name"`
	Least    money.Micros `json:"least"`
	Most     money.Micros `json:"most"`
	Ceilings Ceilings     `json:"ceilings"`
}

// Submission is one batch at a provider.
type Submission struct {
	// Name is spore's name for the batch, and is sent with the requests. ID is the provider's, and is empty until the provider's
	// answer has arrived.
	Name     string       `json:"name"`
	ID       string       `json:"id,omitempty"`
	Requests int          `json:"requests"`
	SentAt   time.Time    `json:"sentAt"`
	Cost     money.Micros `json:"cost,omitempty"`
}

// SubmissionState is what a provider says of a Submission.
type SubmissionState struct {
	ID string `json:"id,omitempty"`
	// Absent says that the provider does not have it. With neither that nor an ID, it is too early to tell.
	Absent bool `json:"absent,omitempty"`
	Ended  bool `json:"ended,omitempty"`
	// QueueFull is true if the provider dropped the batch, because the account had too many requests waiting.
	QueueFull bool `json:"queueFull,omitempty"`
	// Rest is the result of each request that has none of its own.
	Rest    *DeferredReply `json:"rest,omitempty"`
	Failure *fault.Error   `json:"failure,omitempty"`
}

// DeferredRequest is a Draft's body, for the item with that key.
type DeferredRequest struct {
	Key  string          `json:"key"`
	Body json.RawMessage `json:"body"`
}

// DeferredReply is what became of a DeferredRequest.
type DeferredReply struct {
	Key string `json:"key,omitempty"`
	ModelResult
	// Again is true if the same call may succeed another time.
	Again bool `json:"again,omitempty"`
}
