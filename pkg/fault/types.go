package fault

// Type names a kind of failure. Every one is declared in this file, and its text never changes.
type Type string

// Failures of any kind of request.
const (
	Usage    Type = "BAD_USAGE"      // the request makes no sense as it is written
	NotFound Type = "NOT_FOUND"      // what it names does not exist
	Exists   Type = "ALREADY_EXISTS" // the name is taken
	TooLarge Type = "TOO_LARGE"      // the input is past a limit on size
	Denied   Type = "DENIED"         // it is not allowed
	DiskFull Type = "DISK_FULL"      // the disk is full, or has less free space than freeFloor
	Internal Type = "INTERNAL"       // nothing more exact is known
	BadName  Type = "BAD_NAME"       // the name is not valid for a spore or for a part of one
	NeedsYes Type = "NEEDS_YES"      // it would destroy something, and was not confirmed
	PeerGone Type = "PEER_GONE"      // the process at the other end of a connection has gone
)

// This machine and its configuration.
const (
	BadConfig            Type = "BAD_CONFIG"            // a file of the configuration cannot be used
	NotInstalled         Type = "NOT_INSTALLED"         // one of spore's own programs is missing
	NoLandlock           Type = "NO_LANDLOCK"           // the kernel cannot take rights away from a process
	ContainFailed        Type = "CONTAIN_FAILED"        // the sandbox cannot be built as its policy asks
	NetworkUnenforceable Type = "NETWORK_UNENFORCEABLE" // a sandbox that shares the host's network cannot have network rules
	UnknownEnvironment   Type = "UNKNOWN_ENVIRONMENT"   // this machine has no toolchain of that name
	NoSystemd            Type = "NO_SYSTEMD"            // no systemd can be reached
	ServiceFailed        Type = "SERVICE_FAILED"        // systemd did not do what it was asked
	NotLingering         Type = "NOT_LINGERING"         // the user's services stop when the user logs out
)

// Spores, and what they are made from.
const (
	UnknownSpore      Type = "UNKNOWN_SPORE"      // no spore has that name
	UnknownSporangium Type = "UNKNOWN_SPORANGIUM" // no sporangium has that name
	BadDefinition     Type = "BAD_DEFINITION"     // a spore.cmk, or another file with front matter, has a mistake
	BadWorkspace      Type = "BAD_WORKSPACE"      // the workspace cannot be confined in its present state
	BadGrant          Type = "BAD_GRANT"          // the directory cannot be lent to an agent
	BadArchive        Type = "BAD_ARCHIVE"        // the backup is damaged, or holds what it may not
	EditConflict      Type = "EDIT_CONFLICT"      // the definition changed while it was being edited
	ThreadEdited      Type = "THREAD_EDITED"      // a conversation's copy of its definition holds an edit that would be lost
	Uncollected       Type = "UNCOLLECTED"        // a provider still has requests of this deferred batch
	StillRunning      Type = "STILL_RUNNING"      // it cannot be done while a turn or a job runs
	UnknownPlugin     Type = "UNKNOWN_PLUGIN"     // no plugin has that name
	BadPlugin         Type = "BAD_PLUGIN"         // the plugin cannot be used as it is written
	PluginNotAllowed  Type = "PLUGIN_NOT_ALLOWED" // the owner has not allowed the plugin
	PluginChanged     Type = "PLUGIN_CHANGED"     // the plugin is not what the owner allowed
)

// Sending messages, and steering turns.
const (
	Paused         Type = "PAUSED"          // all spores are paused
	RequestChanged Type = "REQUEST_CHANGED" // the request id was used for another message
	NotRunning     Type = "NOT_RUNNING"     // there is no such running turn or job
	NotPending     Type = "NOT_PENDING"     // no such request waits for approval
	ActionFailed   Type = "ACTION_FAILED"   // an approved action did not succeed
	PastCeiling    Type = "PAST_CEILING"    // the definition allows no further extension of the limit
	BadSchema      Type = "BAD_SCHEMA"      // the JSON Schema cannot be used
	Unanswered     Type = "UNANSWERED"      // an errand's turn ended with no answer
	Unfinished     Type = "UNFINISHED"      // the batch ended before the errand did
	ErrandChanged  Type = "ERRAND_CHANGED"  // the errand's ID was used for other messages
)

// Why a spore is not working, as spore show reports it.
const (
	AwaitsAnswer   Type = "AWAITS_ANSWER"   // the last turn asked a question
	AwaitsApproval Type = "AWAITS_APPROVAL" // a call or a proposed action waits for a person
	HardLimit      Type = "HARD_LIMIT"      // the last turn was stopped at a hard limit
	UnreadMessages Type = "UNREAD_MESSAGES" // messages wait, and no turn runs to read them
	Overdue        Type = "OVERDUE"         // a schedule was due long ago, and has not run
	ChangesPending Type = "CHANGES_PENDING" // changes wait to be accepted or rejected
	ItemsFailed    Type = "ITEMS_FAILED"    // some items of a batch have no answer
	NobodyTold     Type = "NOBODY_TOLD"     // unattended work has no address for its failures
)

// Turns that fail.
const (
	StartFailed        Type = "START_FAILED"         // the turn could not start
	Crashed            Type = "CRASHED"              // the runner died before it recorded an end
	Terminated         Type = "TERMINATED"           // a shutdown, a logout or a signal ended the runner
	AgentDied          Type = "AGENT_DIED"           // the agent or its sandbox died during the turn
	BrokerDied         Type = "BROKER_DIED"          // the turn lost its broker
	Cancelled          Type = "CANCELLED"            // the turn was stopped, or ended, during the request
	HiddenFileReplaced Type = "HIDDEN_FILE_REPLACED" // a hidden file was replaced and could not be hidden again, which ended the run
	ModelRefused       Type = "MODEL_REFUSED"        // the model declined to answer
	ReplyTruncated     Type = "REPLY_TRUNCATED"      // the reply was cut off at the limit on output
	EmptyReply         Type = "EMPTY_REPLY"          // the reply had neither text nor a call
	MalformedCall      Type = "MALFORMED_CALL"       // the reply held a call that could not be read
	InvalidAnswer      Type = "INVALID_ANSWER"       // the answer does not match its schema
)

// Money.
const (
	CostLimit   Type = "COST_LIMIT"   // even a minimal reply does not fit in the run's limit
	BudgetSpent Type = "BUDGET_SPENT" // a shared limit is used up: the parent turn's cost or a named budget
	SpendLimit  Type = "SPEND_LIMIT"  // the limit for the day or the month is used up

	LedgerUnreachable Type = "LEDGER_UNREACHABLE" // the database that machines share as their ledger cannot be used
)

// Models and their providers.
const (
	NoModel             Type = "NO_MODEL"             // no model is set
	ModelNotOffered     Type = "MODEL_NOT_OFFERED"    // the spore's definition does not list that model
	UnknownProvider     Type = "UNKNOWN_PROVIDER"     // no provider has that name
	MissingKey          Type = "MISSING_KEY"          // a key or another secret is not set
	AuthInvalid         Type = "AUTH_INVALID"         // the provider refused the key
	QuotaExhausted      Type = "QUOTA_EXHAUSTED"      // the account with the provider has run out
	RateLimit           Type = "RATE_LIMIT"           // the provider asks for fewer requests
	ContextOverflow     Type = "CONTEXT_OVERFLOW"     // the request is longer than the model can hold
	ContentBlocked      Type = "CONTENT_BLOCKED"      // the provider's filter stopped the request or the reply
	ProviderUnavailable Type = "PROVIDER_UNAVAILABLE" // the provider is down or overloaded
	ProviderDown        Type = "PROVIDER_DOWN"        // several items of a batch in a row could not get a reply from the provider
	ModelNotFound       Type = "MODEL_NOT_FOUND"      // the provider does not know the model of a batch
	ProviderError       Type = "PROVIDER_ERROR"       // the provider failed in some other way
	NetError            Type = "NET_ERROR"            // the connection to the provider failed
	ScriptInvalid       Type = "SCRIPT_INVALID"       // a scripted model's file has a mistake
	ScriptEnded         Type = "SCRIPT_ENDED"         // a scripted model has no reply left
)

// What an agent runs: commands, sub-agents, jobs and tools.
const (
	CommandNotFound Type = "COMMAND_NOT_FOUND" // there is no such program, for which a shell says 127
	CannotExecute   Type = "CANNOT_EXECUTE"    // the program cannot be run, for which a shell says 126
	NoSuchDirectory Type = "NO_SUCH_DIRECTORY" // the command's directory cannot be entered
	NoSpawn         Type = "NO_SPAWN"          // the agent could not start the command's process
	NotInATurn      Type = "NOT_IN_A_TURN"     // the program works only inside a turn
	BadPrecursor    Type = "BAD_PRECURSOR"     // the precursor cannot be used
	WrappingUp      Type = "WRAPPING_UP"       // the turn is at a soft limit, so no more sub-agents start
	EnzymeChanged   Type = "ENZYME_CHANGED"    // the enzyme has changed since its sub-agent started
	JobLimit        Type = "JOB_LIMIT"         // the definition's jobs field does not allow it
	Unreachable     Type = "UNREACHABLE"       // a source gave no usable reply
	MCPFailed       Type = "MCP_FAILED"        // an MCP server could not be used
	MCPToolFailed   Type = "MCP_TOOL_FAILED"   // one of its tools failed
	BrowserFailed   Type = "BROWSER_FAILED"    // the browser or the page could not do it
)

// Third-party agents.
const (
	UnknownAgent      Type = "UNKNOWN_AGENT"       // no agent has that name
	AgentNotInstalled Type = "AGENT_NOT_INSTALLED" // its program is missing
	AgentOutOfReach   Type = "AGENT_OUT_OF_REACH"  // its program lies where no sandbox can see it
	AgentAPIMismatch  Type = "AGENT_API_MISMATCH"  // it does not speak the API of the spore's model
	AgentFailed       Type = "AGENT_FAILED"        // it gave up
)

// The helper processes that parse what an agent could have written.
const (
	InspectionTooSlow  Type = "INSPECTION_TOO_SLOW"  // the helper was stopped at its limit on time
	InspectorDied      Type = "INSPECTOR_DIED"       // the helper ended without an answer
	MemoryIndexDamaged Type = "MEMORY_INDEX_DAMAGED" // the index has to be built again
)

// The record, and changes to a project.
const (
	DatabaseTooNew     Type = "DATABASE_TOO_NEW"    // a later release wrote the database
	DatabaseUnreadable Type = "DATABASE_UNREADABLE" // the database is damaged, or is not spore's
	BadQuery           Type = "BAD_QUERY"           // the SQL cannot be run
	QueryTooSlow       Type = "QUERY_TOO_SLOW"      // the query was stopped at its limit on time
	ChangesUnrecorded  Type = "CHANGES_UNRECORDED"  // what the agent changed cannot be put on record
	SnapshotMissing    Type = "SNAPSHOT_MISSING"    // a copy that was saved for undo is missing or damaged
	NothingToDo        Type = "NOTHING_TO_DO"       // no recorded change calls for that undo, redo, accept or reject
)

// Schedules.
const (
	BadSchedule Type = "BAD_SCHEDULE" // the schedule's file cannot be used
	BeyondGrant Type = "BEYOND_GRANT" // the spore's definition does not allow the schedule
	NoTick      Type = "NO_TICK"      // spore-tick has never run, or not lately
	Busy        Type = "BUSY"         // a slot waits for a turn or for earlier messages
	GrantSpent  Type = "GRANT_SPENT"  // a slot waits because the limit in the schedules field is used up for now
	GateClosed  Type = "GATE_CLOSED"  // the schedule's gate (its if line) said not to run
	GateFailed  Type = "GATE_FAILED"  // the schedule's gate did not give a result
	TooLate     Type = "TOO_LATE"     // the slot could not start within the time that the late field allows
)

// Unattended work, which spore retries.
const (
	WorkFailing Type = "WORK_FAILING"  // its attempts have failed for over an hour, or for a cause that a person must fix
	WorkOverdue Type = "WORK_OVERDUE"  // it has been unable to start for over an hour
	WorkGivenUp Type = "WORK_GIVEN_UP" // it gets no further attempt until a person asks for one
)

// Webhooks.
const (
	Unverified     Type = "UNVERIFIED"       // the request lacks the hook's signature or token
	HookFull       Type = "HOOK_FULL"        // the hook has as many requests waiting as it may
	HookRefused    Type = "HOOK_REFUSED"     // the hook refused its last request
	HookCapped     Type = "HOOK_CAPPED"      // the hook has reached its limit for the hour or the day
	HookOverdue    Type = "HOOK_OVERDUE"     // the hook has a waiting request that is overdue
	HooksNotServed Type = "HOOKS_NOT_SERVED" // no server runs to take webhooks
)

// Places that answers go to.
const (
	Undelivered         Type = "UNDELIVERED"          // an answer has not reached its address
	BadBotToken         Type = "BAD_BOT_TOKEN"        // the chat service refused the bot's token
	BotConflict         Type = "BOT_CONFLICT"         // something else takes the bot's updates
	BotNotServed        Type = "BOT_NOT_SERVED"       // no process polls the bot
	TelegramUnreachable Type = "TELEGRAM_UNREACHABLE" // the Bot API server gave no usable reply
	NotPaired           Type = "NOT_PAIRED"           // no chat sent the pairing code in time
	ChatMoved           Type = "CHAT_MOVED"           // the chat now has another number
)

// The HTTP server and other front ends.
const (
	Unauthorized     Type = "UNAUTHORIZED"       // the request has no valid token
	MethodNotAllowed Type = "METHOD_NOT_ALLOWED" // the path does not take that HTTP method
	TooSlow          Type = "TOO_SLOW"           // the request's body did not arrive in time
	RateLimited      Type = "RATE_LIMITED"       // the caller has made too many requests
	Unavailable      Type = "UNAVAILABLE"        // the server cannot take the request now
	SmokeTestFailed  Type = "SMOKE_TEST_FAILED"  // spore-acp's test of itself failed
	TraceNotExported Type = "TRACE_NOT_EXPORTED" // the collector did not take the trace
)
