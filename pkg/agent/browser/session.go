// Package browser drives Chromium from inside a sandbox, over the DevTools protocol.
//
//	session, err := browser.FromEnvironment()
//	page, err := session.Attach(ctx, true)
//	err = page.Open("https://example.com")
//
// Each command is a short process. The first leaves a server behind, which holds Chromium and ends with the turn.
package browser

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/door"
)

// Patience is how long a command may take. It is less than a tool call's default timeout, since killing a call kills the browser
// too.
const Patience = 27 * time.Second

// The files of a session.
const (
	endpointFile = "endpoint"
	tabFile      = "tab"
	proxyFile    = "proxy"
	openerFile   = "opener"
	downloadsDir = "downloads"
	profileDir   = "profile"
)

// Session is a turn's browser.
type Session struct {
	dir string
	// hostPort is where the user's own browser listens, if that is the one to use.
	hostPort string
}

// FromEnvironment returns the turn's session. It refuses to work outside a sandbox, since it turns Chromium's own sandbox off.
func FromEnvironment() (*Session, error) {
	if os.Getenv(door.PathVariable) == "" {
		return nil, fault.New(fault.Usage, "this program works only inside a sandbox").Hint("see spore-plugins(7)")
	}
	s := &Session{dir: filepath.Join(os.TempDir(), "spore-browser"), hostPort: os.Getenv("SPORE_BROWSER_CDP")}
	return s, os.MkdirAll(s.dir, 0o700)
}

func (s *Session) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Session) recall(name string) string {
	text, _ := os.ReadFile(s.path(name))
	return string(text)
}

func (s *Session) remember(name, text string) error {
	return atomicfile.ReplaceUnder(s.dir, name, []byte(text), 0o600, atomicfile.Volatile)
}

// Attach returns the session's page, once any other command has finished with it. If start is false, a page must already be open.
func (s *Session) Attach(ctx context.Context, start bool) (page *Page, err error) {
	lock, err := os.Open(s.dir)
	if err != nil {
		return nil, err
	}
	page = &Page{session: s, lock: lock}
	if err = filelock.Whole().Wait(lock); err == nil {
		err = s.remember(proxyFile, os.Getenv("HTTPS_PROXY"))
	}
	if err == nil {
		page.wire, err = s.connect(ctx, start)
	}
	if err == nil && page.enter(s.recall(tabFile)) != nil {
		if err = noPage(); start {
			err = page.newTab()
		}
	}
	if err != nil {
		page.Detach()
		return nil, err
	}
	return page, nil
}

func noPage() error {
	return fault.New(fault.NotFound, "no page is open").Hint("start with open URL; a page lasts only for its turn")
}

func (s *Session) connect(ctx context.Context, start bool) (*wire, error) {
	if s.hostPort != "" {
		endpoint, err := s.hostEndpoint(ctx)
		if err != nil {
			return nil, fault.New(fault.BrowserFailed, "the user's browser does not answer on port %s", s.hostPort).
				Hint("they can start it with --remote-debugging-port=%s and a --user-data-dir", s.hostPort)
		}
		return dial(ctx, endpoint)
	}
	if connected, err := dial(ctx, s.recall(endpointFile)); err == nil {
		return connected, nil
	}
	if !start {
		return nil, noPage()
	}
	endpoint, err := s.launch(ctx)
	if err == nil {
		err = s.remember(endpointFile, endpoint)
	}
	if err != nil {
		return nil, err
	}
	return dial(ctx, endpoint)
}

func (s *Session) hostEndpoint(ctx context.Context) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:"+s.hostPort+"/json/version", nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var version struct{ WebSocketDebuggerURL string }
	err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&version)
	return version.WebSocketDebuggerURL, err
}

// Close ends the sandbox's browser, or closes spore's tab in the user's browser. It asks nothing of the page, which may be stuck.
func (s *Session) Close(ctx context.Context) error {
	connected, err := s.connect(ctx, false)
	if fault.Is(err, fault.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer connected.close()
	if s.hostPort != "" {
		_ = connected.call("", "Target.closeTarget", args{"targetId": s.recall(tabFile)}, nil) // the user may have closed it
		return nil
	}
	_ = connected.call("", "Browser.close", nil, nil) // it may go before it answers
	return os.Remove(s.path(endpointFile))
}
