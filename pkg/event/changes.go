package event

// Change is a file that a tool call added, modified or deleted. It comes before that call's ToolEnd. Only the first few hundred
// changes of a call have events. The SQL view changes lists them all.
type Change struct {
	Dir  string `json:"dir"`
	Path string `json:"path"`
	Kind string `json:"kind"`
	// CallID and CallNo are unset for a change that was found between calls.
	CallID string `json:"callId,omitempty"`
	CallNo int    `json:"callNo,omitempty"`
	// Doubt is set if the change may be the user's own.
	Doubt string `json:"doubt,omitempty"`
	// Remark is set in two cases. For a git directory or an ignored folder, it summarises the changes inside, which have no
	// events of their own. For a file that the machine runs automatically, it says so.
	Remark string `json:"remark,omitempty"`
}

// Changes counts all the files that a turn has changed.
type Changes struct {
	Added    int `json:"added"`
	Modified int `json:"modified"`
	Deleted  int `json:"deleted"`
	// Folders counts the git directories and ignored folders that changed. Their files are not counted above. Summaries
	// describes the first few of these folders.
	Folders   int      `json:"folders,omitempty"`
	Summaries []string `json:"summaries,omitempty"`
	// Unasked counts the changed files that the machine runs automatically. UnaskedPaths names the first few.
	Unasked      int      `json:"unasked,omitempty"`
	UnaskedPaths []string `json:"unaskedPaths,omitempty"`
	// Pending means that the changes wait to be accepted or rejected.
	Pending bool `json:"pending,omitempty"`
}

// Any reports whether anything has changed.
func (c Changes) Any() bool { return c.Added+c.Modified+c.Deleted+c.Folders > 0 }

// Quarantine says that a file was moved out of the project, because the machine would have run it automatically.
type Quarantine struct {
	Dir    string `json:"dir"`
	Path   string `json:"path"`
	To     string `json:"to,omitempty"`
	CallID string `json:"callId,omitempty"`
}

// Settled says that some turns' changes were undone, redone, accepted or rejected.
type Settled struct {
	Action string  `json:"action"`
	Turns  []int64 `json:"turns"`
	Files  int     `json:"files"`
	// Folders counts the git directories and ignored folders.
	Folders int `json:"folders,omitempty"`
	// Left counts the paths that were left alone. LeftPaths names the first few.
	Left      int      `json:"left,omitempty"`
	LeftPaths []string `json:"leftPaths,omitempty"`
}

//revive:disable:exported Each of these implements Payload.

func (Change) EventName() string     { return "change" }
func (Changes) EventName() string    { return "changes" }
func (Quarantine) EventName() string { return "quarantine" }
func (Settled) EventName() string    { return "settled" }
