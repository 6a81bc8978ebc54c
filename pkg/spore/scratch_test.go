package spore_test

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/spore/spore/pkg/spore"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// binaries are built where Go will link one again only once its source has changed.
var binaries = sync.OnceValue(func() string {
	dir, err := filepath.Abs("../../build/examples")
	check(err)
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", dir+"/", "../../cmd/...")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(build.Run())
	return dir
})

// scratch gives an example a home of its own, with spores whose model is a script, until it calls the result.
func scratch(spores ...string) (restore func()) {
	path := binaries() + ":" + os.Getenv("PATH")
	home, err := os.MkdirTemp("", "spore")
	check(err)
	before := map[string]string{}
	for name, value := range map[string]string{"PATH": path, "HOME": home, "XDG_CONFIG_HOME": home + "/config", "XDG_STATE_HOME": home + "/state"} {
		before[name] = os.Getenv(name)
		check(os.Setenv(name, value))
	}
	replies := filepath.Join(home, "replies")
	check(os.WriteFile(replies, []byte(`{"text": "Sales rose 4%."} {"text": "Costs fell."}`), 0o600))
	for _, name := range spores {
		check(exec.Command("spore", "define", name, "--model", "script/"+replies).Run())
	}
	return func() {
		host, err := spore.Open()
		check(err)
		for _, name := range spores {
			ws, err := host.Workspace(name)
			check(err)
			for _, held := ws.Holder(); held; _, held = ws.Holder() {
				<-ws.WhileHeld(context.Background()).Done()
			}
		}
		for name, value := range before {
			check(os.Setenv(name, value))
		}
		_ = os.RemoveAll(home)
	}
}
