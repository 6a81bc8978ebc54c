package notice

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

func TestACauseIsToldOnceUntilItIsNewsAgain(t *testing.T) {
	cfg := &config.Config{Dir: t.TempDir(), StateDir: t.TempDir()}
	for _, c := range []struct {
		teller, detail string
		told           bool
	}{
		{"a", "lab/m1: HTTP 401: request 1", false},
		{"a", "lab/m1: HTTP 401: request 1", false},
		{"b", "lab/m2: HTTP 401: request 2", true},
		{"c", "shop/m1: HTTP 401: request 3", false},
	} {
		if told := toldByAnother(cfg, "ops", SharedCause(fault.AuthInvalid, c.detail), c.teller); told != c.told {
			t.Errorf("%+v: told is %v", c, told)
		}
	}
	if err := os.WriteFile(cfg.EnvironmentPath(), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if stillCovers(cfg, time.Now().Add(-time.Minute)) {
		t.Error("a notice stands after the keys have changed")
	}
	if stillCovers(&config.Config{Dir: t.TempDir()}, time.Now().Add(-noticeCovers)) {
		t.Error("a notice stands for more than a day")
	}
}

func TestASuppressedNoticeIsOnRecordAsNotSent(t *testing.T) {
	cfg := &config.Config{Dir: t.TempDir(), StateDir: t.TempDir()}
	refused := fault.New(fault.AuthInvalid, "lab/m1: HTTP 401")
	post := func(spore string) (stored record.Delivery) {
		rec, err := record.Open(workspace.Workspace{Name: spore, Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		defer rec.Close()
		if err := rec.Write(func(tx record.Tx) {
			Post(cfg, tx, spore, Notice{Key: "key", What: refused, ReplyTo: "ops", Cause: SharedCause(refused.Type, refused.Message)})
			stored = tx.LastDeliveries(1)[0]
			if len(tx.Undelivered()) > 0 || len(tx.FailingDeliveries()) > 0 {
				t.Errorf("the notice of %s counts as a failure", spore)
			}
		}); err != nil {
			t.Fatal(err)
		}
		if summary, err := rec.Summarize(); err != nil || summary.Concerns {
			t.Errorf("the summary of %s has concerns: %v", spore, err)
		}
		return stored
	}
	if first := post("q3"); first.Skipped() || first.NextAt.IsZero() {
		t.Errorf("the first notice is not pending: %+v", first)
	}
	if second := post("q4"); !second.Skipped() || !second.DeliveredAt.IsZero() || !strings.HasPrefix(second.Error, "not sent") {
		t.Errorf("the second notice is on record as %+v", second)
	}
}
