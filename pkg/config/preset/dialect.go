package preset

// Dialect is how one provider departs from its API's common form. The zero value suits an unknown server.
type Dialect struct {
	// ImageIDs, if set, is in the id of every model that takes images.
	ImageIDs string
	// ClaudeIDs, if set, is in the id of every model that is Claude behind a gateway, with Claude's cache and limits.
	ClaudeIDs string
	// PDFs says that it takes them over Chat Completions, and NoFiles that it takes none over any API.
	PDFs, NoFiles bool
	// PDFsAsImages says that it takes a PDF in the place of an image.
	PDFsAsImages bool
	// Bills says that the cost in the provider's usage is in dollars, and is what it charges.
	Bills bool
	// CacheHeader carries the cache key, which steers requests to the machine that holds the cache.
	CacheHeader string
	// Summaries says that it shows reasoning only when asked for a summary of it.
	Summaries bool
	// LongCache says that it can keep a prompt for an hour, at a higher price.
	LongCache bool
	// Schemas says that it can hold a reply to a JSON Schema, and SchemasBesideTools that it then still makes calls.
	Schemas, SchemasBesideTools bool
	// ReasonsUnsampled says that its models take no temperature while they reason.
	ReasonsUnsampled bool
	// Tidy says that it leaves no call or reasoning in a reply's text without a mark that opens it.
	Tidy bool
	// KeyHeaderOnly leaves out the bearer token, which other Messages servers may want.
	KeyHeaderOnly bool

	// The rest concerns Chat Completions.
	MaxCompletionTokens bool
	CacheKey            bool
	// EffortObject wants the effort as Responses has it, and ThinkingSwitch wants reasoning turned on or off besides.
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
