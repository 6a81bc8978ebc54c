package inspection

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spore/spore/pkg/fault"
)

// TestMain puts the real spore-schema where a program that embeds the library would find it.
func TestMain(m *testing.M) {
	bin, err := os.MkdirTemp("", "inspection")
	if err == nil {
		err = exec.Command("go", "build", "-o", bin, "../../../cmd/spore", "../../../cmd/spore-schema").Run()
	}
	if err != nil {
		panic(err)
	}
	_ = os.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	m.Run()
	_ = os.RemoveAll(bin)
}

// sharedRefs takes 2^40 steps to find any answer valid.
func sharedRefs() string {
	var defs []string
	for i := range 40 {
		defs = append(defs, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
	}
	return `{"$ref":"#/$defs/d0","$defs":{` + strings.Join(defs, ",") + `,"d40":{}}}`
}

func mustCompile(t *testing.T, text string) *Schema {
	t.Helper()
	schema, err := Compile(t.Context(), "s.json", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestASlowSchemaHoldsUpNoOtherAndManyChecksShareFewProcesses(t *testing.T) {
	slow, plain := mustCompile(t, sharedRefs()), mustCompile(t, `{"type": "integer"}`)
	ctx, cancel := context.WithCancel(t.Context())
	var stalled, quick sync.WaitGroup
	for range 2 * maxPooled {
		stalled.Go(func() {
			if _, err := slow.Check(ctx, "1"); err != context.Canceled { //nolint:errorlint // it is returned as it is
				t.Errorf("the slow check gives %v", err)
			}
		})
	}
	for i := range 1000 {
		quick.Go(func() {
			if line, err := plain.Check(t.Context(), fmt.Sprint(i)); err != nil || line != fmt.Sprint(i) {
				t.Errorf("%d gives %q, %v", i, line, err)
			}
		})
	}
	quick.Wait()
	cancel()
	stalled.Wait()
	if _, err := plain.Check(t.Context(), "1.5"); !fault.Is(err, fault.InvalidAnswer) {
		t.Errorf("after the kills, a bad answer gives %v", err)
	}
	if helpers := 1 + len(schemaPool().extra); helpers > 2*checksPerSchema {
		t.Errorf("it took %d helpers", helpers)
	}
}

func TestARequestPastItsLimitsKillsOnlyItsProcess(t *testing.T) {
	hurried := CheckAnswer
	hurried.Time = 50 * time.Millisecond
	helper := NewHelper(SchemaJob, false, nil)
	defer helper.Close()
	if _, err := hurried.Call(t.Context(), helper, Answer{sharedRefs(), "1"}); !fault.Is(err, fault.InspectionTooSlow) || helper.Running() {
		t.Errorf("it gives %v, and running is %v", err, helper.Running())
	}
	if line, err := CheckAnswer.Call(t.Context(), helper, Answer{"{}", " 1 "}); line != "1" {
		t.Errorf("the next request gives %q, %v", line, err)
	}
}
