package preset

// Dialect is how one provider departs from its API's common form. The zero value suits an unknown server.
type Dialect struct {
	// ImageIDs, if set, is in the id of every model that takes images.
	ImageIDs string
	// ClaudeIDs, if set, is in the id of every model that is Claude behind a gateway, with Claude's cache and limits.
	ClaudeIDs string
	// PDFs says that the provider accepts PDFs over Chat Completions. NoFiles says that it accepts no files over any API.
	PDFs, NoFiles bool
	// PDFsAsImages says that the provider accepts a PDF where an image would go.
	PDFsAsImages bool
	// Bills says that the cost in the provider's usage is in dollars, and is what it charges.
	Bills bool
	// CacheHeader carries the cache key, which steers requests to the machine that holds the cache.
	CacheHeader string
	// Summaries says that the provider shows reasoning only when it is asked for a summary.
	Summaries bool
	// LongCache says that the provider can cache a prompt for an hour, at a higher price.
	LongCache bool
	// Schemas says that the provider can make a reply match a JSON Schema. SchemasBesideTools says that tool calls still work
	// when it does.
	Schemas, SchemasBesideTools bool
	// ReasonsUnsampled says that its models take no temperature while they reason.
	ReasonsUnsampled bool
	// Tidy says that a tool call or reasoning never appears in a reply's text without its opening marker.
	Tidy bool
	// KeyHeaderOnly leaves out the bearer token, which other Messages servers may want.
	KeyHeaderOnly bool

	// The rest concerns Chat Completions.
	MaxCompletionTokens bool
	CacheKey            bool
	// EffortObject sends the effort as an object, as the Responses API does. ThinkingSwitch also sends a field that turns
	// reasoning on or off.
	EffortObject, ThinkingSwitch bool
	// ReasoningContent is required of every assistant message.
	ReasoningContent bool
	// ThoughtSignatures are required of every round of calls.
	ThoughtSignatures bool
	// IncludeThoughts says that summaries of reasoning are asked for in Google's way.
	IncludeThoughts bool
	// MistralRules: ids of nine characters, no user message straight after a result, no stream_options.
	MistralRules bool
}
