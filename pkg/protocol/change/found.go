package change

// Found is what a sandbox did to its projects during one call or, with no CallNo, outside any.
type Found struct {
	CallNo  int
	CallID  string
	Changes []Change
	// Shown are the first of them as a person should read them, with folders summed up. Each gets an event.
	Shown   []Change
	Refused []Refused
	// TakenBack says that the call's changes were all reversed, since git was refused a file halfway.
	TakenBack bool
	// HalfDone says that this was due, and that some of them could not be.
	HalfDone bool
}

// Refused is a change that was not made.
type Refused struct {
	Dir, Path, Why string
	// To is where its content is in quarantine, if it had any.
	To string
}
