package helper

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
)

// The test binary is its own helper.
var (
	job   = inspection.Job{Program: filepath.Base(os.Args[0]), Name: "trial", Memory: 256 * units.MB}
	try   = inspection.Method[[2]string, []string]{Name: "trial.try"}
	hoard = inspection.Method[inspection.None, int]{Name: "trial.hoard"}
	alien = inspection.Method[inspection.None, int]{Name: "other.hoard"}
)

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != job.Name {
		m.Run()
		return
	}
	os.Exit(Program{Jobs: []inspection.Job{job}, Methods: func(inspection.Starter) []Entry {
		first := func(paths [2]string) (rights.Kept, error) { return rights.Kept{Read: paths[:1]}, nil }
		return []Entry{Method(try, first, tryAll), Method(hoard, nil, hoardMemory), Method(alien, nil, hoardMemory)}
	}}.Main(os.Args[1:]))
}

// tryAll lists what works.
func tryAll(_ context.Context, paths [2]string) (worked []string, _ error) {
	errorOf := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"read kept": errorOf(os.ReadFile(paths[0])), "read other": errorOf(os.ReadFile(paths[1])), "write kept": os.WriteFile(paths[0], nil, 0o600),
		"udp": errorOf(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)), "unix": errorOf(unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)),
		"run": errorOf(os.StartProcess("/bin/true", []string{"true"}, new(os.ProcAttr))),
	} {
		if err == nil {
			worked = append(worked, name)
		}
	}
	if strings.Contains(strings.Join(os.Environ(), " "), "dummy-key") {
		worked = append(worked, "key")
	}
	return worked, nil
}

func hoardMemory(context.Context, inspection.None) (int, error) {
	var kept [][]byte
	for range 16 {
		kept = append(kept, make([]byte, 32*units.MB))
	}
	return len(kept), nil
}

func skipUnderRace(t *testing.T) {
	t.Helper()
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector's own memory does not fit in the helper's cap")
	}
}

func TestAHelperHasOnlyWhatItsFirstRequestNeeds(t *testing.T) {
	skipUnderRace(t)
	t.Setenv("OPENAI_API_KEY", "dummy-key")
	kept, other := filepath.Join(t.TempDir(), "caf\xe9"), filepath.Join(t.TempDir(), "other")
	if err := errors.Join(os.WriteFile(kept, nil, 0o600), os.WriteFile(other, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, unsafe := range []bool{false, true} {
		helper := inspection.NewHelper(job, unsafe, nil)
		defer helper.Close()
		if worked, err := try.Call(t.Context(), helper, [2]string{kept, other}); err != nil || !slices.Equal(worked, []string{"read kept"}) {
			t.Errorf("it can do %q, %v", worked, err)
		}
		if worked, err := try.Call(t.Context(), helper, [2]string{other, kept}); err != nil || !slices.Equal(worked, []string{"read other"}) {
			t.Errorf("asked for more, it can do %q, %v", worked, err)
		}
	}
}

func TestAHelperHasACapOnMemoryAndOneJob(t *testing.T) {
	skipUnderRace(t)
	if _, err := hoard.Once(t.Context(), job, false, inspection.None{}); !fault.Is(err, fault.TooLarge) {
		t.Errorf("512 MB gives %v", err)
	}
	if _, err := alien.Once(t.Context(), job, false, inspection.None{}); err == nil || fault.Is(err, fault.TooLarge) {
		t.Errorf("another job's method gives %v", err)
	}
}
