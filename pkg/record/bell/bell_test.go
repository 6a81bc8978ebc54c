package bell

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func TestWait(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bell")
	waiter, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer waiter.Close()
	ringer, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer ringer.Close()

	// Whether the ring comes before the wait or during it, it is never missed.
	for i := range 200 {
		stamp, rung := waiter.Stamp(), make(chan struct{})
		time.AfterFunc(time.Duration(i%10)*10*time.Microsecond, func() { ringer.Ring(); close(rung) })
		if err := waiter.Wait(t.Context(), stamp); err != nil || waiter.Stamp() == stamp {
			t.Fatalf("woke with %v at the same stamp", err)
		}
		<-rung
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	if err := waiter.Wait(ctx, waiter.Stamp()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a silent bell gave %v", err)
	}
}
