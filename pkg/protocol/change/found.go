package change

// Found is what a sandbox did to its projects during one call or, with no CallNo, outside any.
type Found struct {
	CallNo  int
	CallID  string
	Changes []Change
	// Shown are the first of the changes as a person should read them, with folders summarised. Each gets an event.
	Shown   []Change
	Refused []Refused
	// TakenBack is true if all of the call's changes were undone, because git was refused a file halfway through.
	TakenBack bool
	// HalfDone is true if all of them should have been undone, but some could not be.
	HalfDone bool
}

// Refused is a change that was not made.
type Refused struct {
	Dir, Path, Why string
	// To is where its content is in quarantine, if it had any content.
	To string
}
