package cell

// The spawns of one shell line share a process, which has their record and their broker. The first spawn starts it with
// LineVerb, and with a listening socket as descriptor 3. These are its methods, each asked once on a connection.
const (
	// LineJoin gives nothing. Until it is answered, the process may be about to exit, in which case the spawn tries again.
	LineJoin = "join"
	// LineRun takes a LineItem and gives a LineResult. The item is cancelled when the connection closes.
	LineRun = "run"
)

// LineVerb is the hidden subcommand of spore that runs this process.
const LineVerb = "__line"

// MaxLinePrompt is the most bytes in the prompt of a spawn from a shell.
const MaxLinePrompt = 16 << 20

// LineItem is one spawn from a shell. Names are bytes, since they need not be UTF-8.
type LineItem struct {
	// ID is what the record calls it.
	ID string
	// Prompt is as it was read from PromptName. If that is empty, there is none.
	Prompt     []byte
	PromptName string
	Files      []LineFile
	// Stamp is the stamp of the existing answer, if there is one.
	Stamp string
}

// LineFile is an attachment that the spawn holds open. Path leads to it through /proc.
type LineFile struct {
	Name []byte
	Path string
}

// LineResult is a Result, with Notes that tell the user what was left out of the model calls.
type LineResult struct {
	Result
	Notes []string
}
