package message

// Words counts the runs of letters and digits that follow white space. That is a lower bound on the text's tokens, with any
// tokenizer.
func Words(text string) (count int64) {
	apart := true
	for i := range len(text) {
		c := text[i]
		if letter := c | 0x20; apart && ('a' <= letter && letter <= 'z' || '0' <= c && c <= '9' || c >= 0x80) {
			count++
		}
		apart = c <= ' '
	}
	return count
}
