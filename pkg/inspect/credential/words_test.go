package credential

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
)

func TestLongWordsSkipsNone(t *testing.T) {
	const gaps = " \n\"'`,;\\<>()\x7f\xff"
	word, random := regexp.MustCompile(`[!#-&*+\--:=?-\[\]-_a-~]{16,}`), rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text := make([]byte, random.IntN(100))
		for i := range text {
			if text[i] = "aZ9!~=/"[random.IntN(7)]; random.IntN(12) == 0 {
				text[i] = gaps[random.IntN(len(gaps))]
			}
		}
		var got [][]int
		for from, to := range longWords(text) {
			got = append(got, []int{from, to})
		}
		if want := word.FindAllIndex(text, -1); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q has %v, not %v", text, want, got)
		}
	}
}
