package event

// Change is a file that a call added, modified or deleted. It comes before that call's tool_end.
// Only a call's first few hundred have events; the changes view has all.
type Change struct {
	Dir  string `json:"dir"`
	Path string `json:"path"`
	Kind string `json:"kind"`
	// CallID and CallNo are unset for a change that was found between calls.
	CallID string `json:"callId,omitempty"`
	CallNo int    `json:"callNo,omitempty"`
	// Doubt is set if the change may be the user's own.
	Doubt string `json:"doubt,omitempty"`
	// Remark sums up a git directory or an ignored folder, whose files have no events, or says that the host runs this file unasked.
	Remark string `json:"remark,omitempty"`
}

// Changes counts the files that a turn has changed, all in all.
type Changes struct {
	Added    int `json:"added"`
	Modified int `json:"modified"`
	Deleted  int `json:"deleted"`
	// Folders counts the git directories and ignored folders that changed, whose files are not counted above.
	// Summaries says what happened in the first of them.
	Folders   int      `json:"folders,omitempty"`
	Summaries []string `json:"summaries,omitempty"`
	// Unasked counts the changed files that the host runs by itself, and UnaskedPaths names the first of them.
	Unasked      int      `json:"unasked,omitempty"`
	UnaskedPaths []string `json:"unaskedPaths,omitempty"`
	// Pending means that they wait to be accepted or rejected.
	Pending bool `json:"pending,omitempty"`
}

// Any reports whether anything has changed.
func (c Changes) Any() bool { return c.Added+c.Modified+c.Deleted+c.Folders > 0 }

// Quarantine is a file that the host would have run unasked, and that has been moved out of the project.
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
	// Left counts the paths that were left alone, and LeftPaths names the first of them.
	Left      int      `json:"left,omitempty"`
	LeftPaths []string `json:"leftPaths,omitempty"`
}

//revive:disable:exported Each of these implements Payload.

func (Change) EventName() string     { return "change" }
func (Changes) EventName() string    { return "changes" }
func (Quarantine) EventName() string { return "quarantine" }
func (Settled) EventName() string    { return "settled" }
