package broker

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/protocol"
)

// refusalLife is how long a refusal is remembered. It must expire, since servers are upgraded and accounts get verified.
const refusalLife = 30 * 24 * time.Hour

// refusals is the directory that remembers which parameters a server will not take. Each is an empty file,
// so that brokers need no lock. Losing one costs only another refused request, so errors are ignored.
type refusals string

func refusalsIn(stateDir string) refusals { return refusals(filepath.Join(stateDir, "refused")) }

func (dir refusals) prefix(route protocol.Route, ofOneModel bool) string {
	subject := string(route.API) + " " + route.URL
	if ofOneModel {
		subject += " " + route.ID
	}
	sum := sha256.Sum256([]byte(subject))
	return hex.EncodeToString(sum[:8]) + "-"
}

func (dir refusals) path(route protocol.Route, param string) string {
	return filepath.Join(string(dir), dir.prefix(route, llm.OfOneModel(param))+param)
}

func (dir refusals) recall(route protocol.Route) (refused []string) {
	entries, _ := os.ReadDir(string(dir))
	for _, entry := range entries {
		_, param, _ := strings.Cut(entry.Name(), "-")
		if filepath.Base(dir.path(route, param)) != entry.Name() {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) < refusalLife {
			refused = llm.Refusing(refused, param)
		}
	}
	return refused
}

// remember stores the changes to a route's list of refused parameters. It is called once a request without them has succeeded.
func (dir refusals) remember(route protocol.Route, before []string) {
	for _, param := range before {
		if !slices.Contains(route.Refused, param) {
			_ = os.Remove(dir.path(route, param))
		}
	}
	for _, param := range route.Refused {
		if !slices.Contains(before, param) && llm.Lasting(param) && os.MkdirAll(string(dir), 0o700) == nil {
			_ = os.WriteFile(dir.path(route, param), nil, 0o600)
		}
	}
}
