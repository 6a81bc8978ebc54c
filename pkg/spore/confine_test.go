package spore_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

// Rights never come back, so the test runs itself again as a child.
func TestConfine(t *testing.T) {
	const role = "SPORE_TEST_CONFINED"
	if os.Getenv(role) == "" {
		defer scratch("q3")()
		child := exec.Command(os.Args[0], "-test.run=^TestConfine$")
		child.Env = append(os.Environ(), role+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	host, err := spore.Open()
	check(err)
	check(errors.Join(host.Config.SetEnv("LAB_API_KEY", "a-provider's-key"), host.Config.SetEnv("OWN", "the-server's-secret")))
	check(os.WriteFile(filepath.Join(host.Config.Dir, config.HooksFile), []byte(`{"h": {"secret": "${OWN}", "prompt": "see ${HOME} or \"${LAB_API_KEY}\""}}`), 0o600))
	if named := host.Config.ServerVariables(); !slices.Equal(named, []string{"OWN"}) {
		t.Errorf("the server's variables are %v", named)
	}
	_, err = host.Confine(spore.ConfineOptions{Files: []string{config.HooksFile}})
	check(err)

	if _, err := os.ReadFile(host.Config.EnvironmentPath()); !errors.Is(err, fs.ErrPermission) || host.Config.Stored("LAB_API_KEY") {
		t.Errorf("the keys are within reach: %v", err)
	}
	if _, err := os.StartProcess("/bin/sh", []string{"sh", "-c", ":"}, &os.ProcAttr{}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("running a program: %v", err)
	}
	ws, err := host.Workspace("q3")
	check(err)
	for _, name := range []string{"spore.cmk", "state.sqlite", "data/new"} {
		if err := os.WriteFile(ws.Path(name), []byte("x"), 0o600); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("writing %s: %v", name, err)
		}
	}
	if err := os.Remove(ws.Path("spore.cmk")); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("removing the definition: %v", err)
	}
	if _, err := host.Send("q3", spore.Message{Attachments: []spore.Attachment{{Path: host.Config.EnvironmentPath()}}}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("attaching the keys: %v", err)
	}
	if _, err := host.ServerFile("environment"); !fault.Is(err, fault.Denied) {
		t.Errorf("asking the launcher for the keys: %v", err)
	}
	if file, err := host.ServerFile(config.HooksFile); err != nil || len(file.Stored) != 1 || file.Env("OWN") != "the-server's-secret" {
		t.Errorf("its own file: %v, %v", file.Stored, err)
	}
	if _, err := host.Send("q3", spore.Message{Text: "x", Unsafe: true}); !fault.Is(err, fault.Denied) {
		t.Errorf("an unsafe message: %v", err)
	}
	if result, err := host.Ask(context.Background(), "q3", spore.Message{Text: "x"}, spore.Observer{}); err != nil || result.Turn.Output != "Sales rose 4%." {
		t.Errorf("a turn: %+v, %v", result, err)
	}
}
