package editor

import (
	"testing"

	"github.com/spore/spore/pkg/event"
)

func TestUsageCountsOnlyTheChargesThatCameAfterIt(t *testing.T) {
	total := Usage{Cost: 1000, lastSeq: 7}
	for _, seq := range []int64{6, 7, 8, 8, 9} {
		total.Count(seq, event.Usage{Cost: 0.000249})
	}
	if total.Cost != 1498 {
		t.Errorf("the cost is %d micro-dollars", total.Cost)
	}
}
