package runner

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheFirstOfAFanOutIsNotAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c siblingCount
		by, left := &call{}, make(chan func())
		first, leave := c.join(by)
		time.AfterFunc(siblingWait/2, func() {
			_, leave := c.join(by)
			left <- leave
		})
		if first() {
			t.Error("a cell took no notice of one that came just after it")
		}
		if (<-left)(); !first() {
			t.Error("the last cell is not alone")
		}
		leave()
		began := time.Now()
		if next, _ := c.join(by); !next() || time.Since(began) > 0 {
			t.Error("the next cell of a loop is not alone at once")
		}
	})
}
