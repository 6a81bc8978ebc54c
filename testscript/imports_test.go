package testscript

import (
	"bytes"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// Each of these costs a binary start-up time and memory, used or not. Five binaries start on every
// turn: spore, spore-core, spore-broker, spore-confine and spore-agent.
// The names offline and online are the files that several programs share once they are installed.
func TestHeavyPackagesStayInTheirBinaries(t *testing.T) {
	const (
		mains   = `{{if eq .Name "main"}}{{.ImportPath}} {{join .Deps " "}}{{end}}`
		library = "offline online spore-core spore-acp spore-api spore-conform spore-tail spore-telegram spore-tick spore-tui spore-view "
		http    = "online spore-api spore-broker spore-browser spore-login spore-mcp spore-prices spore-telegram spore-tick spore-trace spore-tui spore-view "
	)
	allowed := map[string]string{
		"net":                             library + http + "spore-inspect spore-kit spore-schema",
		"net/http":                        http,
		"crypto/tls":                      http,
		"text/template":                   "spore-trace spore-tui",
		"modernc.org/sqlite":              library + "spore-broker spore-inspect spore-trace",
		"go.yaml.in/yaml":                 "spore-inspect",
		"github.com/santhosh-tekuri":      "spore-schema",
		"github.com/google/jsonschema-go": "spore-mcp",
		"github.com/aws":                  "spore-broker",
		"github.com/disintegration":       "spore-inspect",
		"github.com/openai":               "spore-broker",
		"github.com/coder/acp-go-sdk":     "offline spore-acp",
		"github.com/coder/websocket":      "spore-browser",
		"github.com/coreos/go-oidc":       "online spore-login",
		"github.com/modelcontextprotocol": "online spore-login spore-mcp",
		"github.com/emersion":             "online spore-tick",
		"github.com/yuin/goldmark":        "online spore-telegram spore-tick spore-tui spore-view",
		"go.opentelemetry.io":             "spore-trace",
		"google.golang.org":               "spore-trace",
		"charm.land":                      "spore-tui",
		"github.com/alecthomas/chroma":    "spore-tui",
		"testing":                         "",
	}
	for line := range strings.Lines(goList(t, "-f", mains, "../cmd/...", "../pkg/operate/packaging/shared/...")) {
		packages := strings.Fields(line)
		binary := path.Base(packages[0])
		for heavy, binaries := range allowed {
			links := slices.ContainsFunc(packages, func(p string) bool {
				// net/url and net/netip are light.
				return p == heavy || strings.Contains(heavy, ".") && strings.HasPrefix(p, heavy+"/")
			})
			if links && !slices.Contains(strings.Fields(binaries), binary) {
				t.Errorf("%s links %s", binary, heavy)
			}
		}
	}
}

// If a binary can look up a method by a name that is not a constant, the linker keeps every exported method in it.
// That adds a tenth to its size. The usual causes are text/template, and kong's Parse, which spore-core needs.
func TestTheLinkerDropsUnusedMethods(t *testing.T) {
	for _, binary := range []string{"spore-agent", "spore-broker", "spore-confine"} {
		link := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -dumpdep", "-o", os.DevNull, "../cmd/"+binary)
		link.Env = append(os.Environ(), "CGO_ENABLED=0")
		edges, err := link.CombinedOutput()
		if err != nil || !bytes.Contains(edges, []byte("main.main -> ")) {
			t.Fatalf("linking %s: %v\n%.2000s", binary, err, edges)
		}
		for edge := range bytes.Lines(edges) {
			if bytes.Contains(edge, []byte("<ReflectMethod>")) {
				t.Errorf("%s looks up methods by name: %s", binary, edge)
				break
			}
		}
	}
}

// The front starts before every verb and stays for a whole turn, so it may link only what is listed here.
func TestFrontStaysTiny(t *testing.T) {
	const module = "github.com/spore/spore/"
	own := []string{module + "cmd/spore", module + "pkg/runner/front", module + "pkg/base/timerslack", module + "pkg/base/filelock"}
	light := strings.Fields("bufio context golang.org/x/sys/unix io os os/signal path/filepath slices strconv strings sync syscall time")
	allowed := slices.Concat(own, strings.Fields(goList(t, append([]string{"-deps"}, light...)...)))
	for linked := range strings.FieldsSeq(goList(t, "-deps", "../cmd/spore")) {
		if !slices.Contains(allowed, linked) || linked == "fmt" || linked == "encoding/json" {
			t.Errorf("spore links %s", linked)
		}
	}
}

func goList(t *testing.T, args ...string) string {
	t.Helper()
	listing, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil || len(listing) == 0 {
		t.Fatalf("go list %q printed %q: %v", args, listing, err)
	}
	return string(listing)
}
