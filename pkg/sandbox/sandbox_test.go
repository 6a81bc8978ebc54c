package sandbox

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
)

// The scripts in testscript/testdata/confine run real sandboxes. These cover machines that they cannot imitate.

func TestRemedyFitsTheMachine(t *testing.T) {
	for _, c := range []struct{ file, value, want string }{
		{"proc/sys/user/max_user_namespaces", "0\n", "sysctl -w user.max_user_namespaces="},
		{"proc/sys/kernel/unprivileged_userns_clone", "0\n", "sysctl -w kernel.unprivileged_userns_clone=1"},
		{"proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "'/my bin/spore-confine' --apparmor | sudo tee"},
		{".dockerenv", "", "--security-opt systempaths=unconfined"},
		{"proc/sys/user/max_user_namespaces", "100\n", "RestrictNamespaces="},
	} {
		host := machine{files: fstest.MapFS{c.file: {Data: []byte(c.value)}}}
		if got := remedy(host, "/my bin/spore-confine"); !strings.Contains(got, c.want) {
			t.Errorf("with %s = %q: got %q, want %q in it", c.file, c.value, got, c.want)
		}
	}
}

func TestCgroupIsUsedOnlyWhereDelegated(t *testing.T) {
	root := t.TempDir()
	for name, controllers := range map[string]string{"full": "cpu memory pids\n", "partial": "pids\n"} {
		dir := filepath.Join(root, name)
		must(t, os.Mkdir(dir, 0o700))
		must(t, os.WriteFile(dir+"/cgroup.subtree_control", []byte(controllers), 0o600))
		must(t, os.WriteFile(dir+"/cgroup.procs", nil, 0o600))
		if err := unix.Setxattr(dir, "user.delegate", []byte("1"), 0); err != nil {
			t.Skip("the temporary directory takes no extended attributes:", err)
		}
	}
	for membership, want := range map[string]string{
		"0::/full/main\n": root + "/full", "0::/partial/main\n": "", "4:memory:/full/main\n": "", "0::/\n": "",
	} {
		if got := findDelegated(root, membership); got != want {
			t.Errorf("in %q: got %q, want %q", membership, got, want)
		}
	}

	const noSuchPID = "99999999"
	abandoned := root + "/full/spore-" + noSuchPID + "-1"
	must(t, os.Mkdir(abandoned, 0o700))
	group := newCgroup(root+"/full", Policy{Processes: 100, RAM: 1 << 30})
	defer func() { _ = group.dir.Close() }()
	for file, want := range map[string]string{"pids.max": "228", "memory.max": "1140850688", "memory.swap.max": "0"} {
		if got, _ := os.ReadFile(filepath.Join(group.dir.Name(), file)); string(got) != want {
			t.Errorf("%s is %q, want %s", file, got, want)
		}
	}
	if _, err := os.Stat(abandoned); err == nil {
		t.Error("the cgroup of a dead owner was kept")
	}
}

func TestSenselessPoliciesAreRefused(t *testing.T) {
	for name, policy := range map[string]Policy{
		"mode":     {Mode: "loose"},
		"relative": {Grants: []Grant{{Path: "data"}}},
		"name":     {Files: map[string]string{"../etc/passwd": ""}},
		"no name":  {Files: map[string]string{"": ""}},
		"host":     {Hosts: map[string]string{"a\n127.0.0.1 b": "127.0.0.1"}},
		"negative": {RAM: -1},
	} {
		if _, err := Start(context.Background(), policy); !fault.Is(err, fault.Usage) {
			t.Errorf("%s: got %v, want bad usage", name, err)
		}
	}
}

func TestMountsKeepEveryByte(t *testing.T) {
	sent := Mount{Path: "/a \"b\"\n\xe9", Kind: TextMount, Source: "\\\x00 é", Access: AgentsOnly, Covers: true}
	text, err := json.Marshal(sent)
	must(t, err)
	var got Mount
	must(t, json.Unmarshal(text, &got))
	if got != sent {
		t.Errorf("got %#v, want %#v", got, sent)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
