package chat

// NotePrefix marks spore's own words, so that the model does not take them for the user's.
const NotePrefix = "[spore] "
