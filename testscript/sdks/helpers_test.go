package sdks

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/spore/spore/pkg/broker/cloud"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/peers"
)

const (
	installed = "../../build/peers"
	key       = "dummy-key-0123456789"
)

type object = map[string]any

// startSDKs gives a function that has sdks.py do one job.
func startSDKs(t *testing.T) func(*testing.T, object) []string {
	if !peers.SDKs.Installed(installed) {
		t.Skip("the providers' SDKs are not installed: make python-peers")
	}
	python := exec.CommandContext(t.Context(), peers.Python, "-B", "sdks.py")
	python.Env, python.Stderr = []string{"PYTHONPATH=" + peers.SDKs.Path(installed, ""), "HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}, os.Stderr
	jobs, err := python.StdinPipe()
	must(t, err)
	output, err := python.StdoutPipe()
	must(t, err)
	must(t, python.Start())
	t.Cleanup(func() { _ = python.Wait() })
	answers := json.NewDecoder(output)
	return func(t *testing.T, job object) (answer []string) {
		t.Helper()
		must(t, json.NewEncoder(jobs).Encode(job))
		must(t, answers.Decode(&answer))
		return answer
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// routeTo adds a provider as a user would, in an environment that has only the given variables of its own.
func routeTo(t *testing.T, provider config.Provider, id string, variables map[string]string) protocol.Route {
	t.Setenv("HOME", t.TempDir())
	for _, name := range append(provider.KeyNames(), "XDG_CONFIG_HOME", "XDG_STATE_HOME", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN") {
		t.Setenv(name, "")
	}
	for name, value := range variables {
		t.Setenv(name, value)
	}
	settings, err := config.Load()
	must(t, err)
	must(t, settings.AddProvider(provider))
	route, err := settings.Route(provider.Name+"/"+id, "")
	must(t, err)
	return route
}

func ask(t *testing.T, conversation *llm.Context, via http.RoundTripper) message.Message {
	t.Helper()
	reply, err := conversation.Call(t.Context(), &http.Client{Transport: via}, llm.Request{MaxOutput: 4000}, nil)
	must(t, err)
	return reply.Message
}

func transportOf(route protocol.Route, run cloud.KeyCommand) http.RoundTripper {
	return cloud.Transport(route, http.DefaultTransport, new(cloud.Keys), run)
}
