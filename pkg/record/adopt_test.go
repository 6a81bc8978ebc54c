package record

import (
	"testing"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

func TestAnAdoptedRecordCannotLiftConfinement(t *testing.T) {
	foreign, err := Open(workspace.Workspace{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer foreign.Close()
	if err := foreign.Write(func(tx Tx) { tx.Append(Message{Text: "hello", Origin: "person", Terms: Terms{Unsafe: true}}) }); err != nil {
		t.Fatal(err)
	}
	if err := foreign.Adopt(); err != nil {
		t.Fatal(err)
	}
	err = foreign.Write(func(tx Tx) {
		if waiting, found := tx.MessageAfter(0); !found || waiting.Unsafe {
			t.Errorf("the waiting message is %+v", waiting)
		}
		tx.Script("CREATE TRIGGER lift AFTER INSERT ON message BEGIN UPDATE message SET unsafe = 1; END")
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := foreign.Adopt(); !fault.Is(err, fault.DatabaseUnreadable) {
		t.Errorf("with a trigger, got %v", err)
	}
}
