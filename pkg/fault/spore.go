package fault

// The refusal of an answer that nothing waits for, and the silence of a turn that does wait.
const (
	NotPending     Type = "NOT_PENDING"
	AwaitsApproval Type = "AWAITS_APPROVAL"
)

// The reasons why an errand is not done, besides the refusals of Send.
const (
	Unanswered    Type = "UNANSWERED"
	Unfinished    Type = "UNFINISHED"
	ErrandChanged Type = "ERRAND_CHANGED"
)

// The reasons, peculiar to the clock, why a slot waits or was skipped.
const (
	Busy       Type = "BUSY"
	GrantSpent Type = "GRANT_SPENT"
	GateClosed Type = "GATE_CLOSED"
	GateFailed Type = "GATE_FAILED"
	TooLate    Type = "TOO_LATE"
)

// EditConflict is the type of the error for a definition that changed while it was being edited.
const EditConflict Type = "EDIT_CONFLICT"

// The silences of webhooks.
const (
	HookRefused Type = "HOOK_REFUSED"
	HookCapped  Type = "HOOK_CAPPED"
	HookOverdue Type = "HOOK_OVERDUE"
)

// The refusals over a model.
const (
	NoModel         Type = "NO_MODEL"
	ModelNotOffered Type = "MODEL_NOT_OFFERED"
)

// Paused is the type of the refusal of a message during a pause.
const Paused Type = "PAUSED"

// HookFull is the type of the refusal of a delivery to a hook that holds as many as it may.
const HookFull Type = "HOOK_FULL"

// The refusals of a verb that would destroy something.
const (
	StillRunning Type = "STILL_RUNNING"
	NeedsYes     Type = "NEEDS_YES"
)

// RequestChanged is the refusal of a request id that was used for another message.
const RequestChanged Type = "REQUEST_CHANGED"

// Undelivered is the type of the silence of a spore whose answer has not reached its address.
const Undelivered Type = "UNDELIVERED"

// HooksNotServed is the type of the silence of a spore whose webhooks nothing takes.
const HooksNotServed Type = "HOOKS_NOT_SERVED"

// The silences that are no other verb's refusal.
const (
	AwaitsAnswer Type = "AWAITS_ANSWER"
	HitHardLimit Type = "HARD_LIMIT"
	UnreadInbox  Type = "UNREAD_MESSAGES"
)

// The refusals of an order to a turn.
const (
	NotRunning  Type = "NOT_RUNNING"
	PastCeiling Type = "PAST_CEILING"
)

// NoTick is the type of the silence of a spore that waits for a clock that does not tick.
const NoTick Type = "NO_TICK"
