package record

// Answers hands out the recorded answers of a batch, each only once. So an input row that is repeated ten times, to sample a
// model, keeps ten different answers. It is not safe for concurrent use.
type Answers struct {
	beforeTurn int64
	// taken has a bit for each item, which keeps a million of them small.
	taken map[int64]uint64
	// latest is how far the search has come, for each key that has been asked for more than once.
	latest map[string]int64
}

// AnswersBefore returns the answers of the turns before turnNo.
func AnswersBefore(turnNo int64) *Answers {
	return &Answers{turnNo, map[int64]uint64{}, map[string]int64{}}
}

// Take returns the oldest answer with this key that it has not returned yet.
func (a *Answers) Take(tx Tx, key string) (item Item, found bool) {
	const query = selectItem + "WHERE key = ? AND output IS NOT NULL AND itemNo > ? AND turnNo < ? ORDER BY itemNo LIMIT 1"
	for tx.Row(query, key, a.latest[key], a.beforeTurn).Scan(item.columns()...) {
		word, bit := item.itemNo/64, uint64(1)<<(item.itemNo%64)
		if a.taken[word]&bit == 0 {
			a.taken[word] |= bit
			return item, true
		}
		a.latest[key] = item.itemNo
	}
	return Item{}, false
}
