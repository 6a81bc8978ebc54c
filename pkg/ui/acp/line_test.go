package acp

import (
	"bufio"
	"runtime"
	"strings"
	"testing"
)

func TestALongLineIsNotCopiedOverAndOver(t *testing.T) {
	const limit = 8 << 20
	for _, c := range []struct{ size, copies int }{{limit, 2}, {4 * limit, 1}} {
		lines := bufio.NewReaderSize(strings.NewReader(strings.Repeat("x", c.size-1)+"\nnext\n"), 64<<10)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		line, tooLong, err := readLine(lines, limit)
		runtime.ReadMemStats(&after)
		if err != nil || tooLong != (c.size > limit) || !tooLong && len(line) != c.size {
			t.Errorf("of %d bytes, got %d, too long %t (%v)", c.size, len(line), tooLong, err)
		}
		if used := int(after.TotalAlloc - before.TotalAlloc); used > c.copies*limit+limit/2 {
			t.Errorf("a line of %d bytes took %d", c.size, used)
		}
		if next, _, _ := readLine(lines, limit); string(next) != "next\n" {
			t.Errorf("the next line is %.20q", next)
		}
	}
}
