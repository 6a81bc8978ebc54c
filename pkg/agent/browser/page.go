package browser

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spore/spore/pkg/fault"
)

const (
	// idleTime is how long a page must make no request before it counts as ready.
	idleTime = 250 * time.Millisecond
	// A page that keeps making requests counts as ready after maxBusyAfterLoad if it has loaded, and after maxLoading if not.
	maxBusyAfterLoad = 3 * time.Second
	maxLoading       = 12 * time.Second
)

// Page is the session's tab, held by one command.
type Page struct {
	// Remarks tell of other things that happened during the command, such as a dialog.
	Remarks []string

	session       *Session
	lock          *os.File
	wire          *wire
	tab, attached string

	loading      bool
	requests     map[string]bool
	lastActivity time.Time
	// opened is a tab that this one has opened. arrived is true once that tab has a page.
	opened    string
	arrived   bool
	downloads []*download
}

// Detach leaves the page open for the next command.
func (p *Page) Detach() {
	if p.wire != nil {
		p.wire.close()
	}
	_ = p.lock.Close()
}

func (p *Page) call(method string, params args, result any) error {
	return p.wire.call(p.attached, method, params, result)
}

func (p *Page) newTab() error {
	var made struct{ TargetID string }
	if err := p.wire.call("", "Target.createTarget", args{"url": "about:blank"}, &made); err != nil {
		return err
	}
	return p.enter(made.TargetID)
}

func (p *Page) enter(tab string) error {
	var attached struct{ SessionID string }
	if err := p.wire.call("", "Target.attachToTarget", args{"targetId": tab, "flatten": true}, &attached); err != nil {
		return err
	}
	p.tab, p.attached, p.requests, p.loading, p.wire.onEvent = tab, attached.SessionID, map[string]bool{}, false, p.notice
	return cmp.Or(
		p.session.remember(tabFile, tab),
		p.call("Page.enable", nil, nil),
		p.call("Network.enable", nil, nil),
		p.call("Emulation.setFocusEmulationEnabled", args{"enabled": true}, nil),
		p.allowDownloads(),
		p.wire.call("", "Target.setDiscoverTargets", args{"discover": true}, nil))
}

func (p *Page) notice(m message) {
	var event struct {
		FrameID, TargetID, RequestID, Type, Message, DefaultPrompt string
		Response                                                   struct{ Status int }
		TargetInfo                                                 struct{ TargetID, OpenerID, Type, URL string }
	}
	if json.Unmarshal(m.Params, &event) != nil || m.SessionID != p.attached && m.SessionID != "" {
		return
	}
	switch m.Method {
	case "Page.frameStartedLoading", "Page.frameStoppedLoading":
		if event.FrameID == p.tab {
			p.loading, p.lastActivity = m.Method == "Page.frameStartedLoading", time.Now()
		}
	case "Page.frameRequestedNavigation", "Page.windowOpen":
		p.lastActivity = time.Now()
	case "Network.requestWillBeSent":
		p.requests[event.RequestID] = true
	case "Network.loadingFinished", "Network.loadingFailed":
		delete(p.requests, event.RequestID)
		p.lastActivity = time.Now()
	case "Network.responseReceived":
		if event.Type == "Document" && event.FrameID == p.tab && event.Response.Status >= 400 {
			p.Remarks = append(p.Remarks, fmt.Sprintf("The server answered %d.", event.Response.Status))
		}
	case "Page.javascriptDialogOpening":
		p.Remarks = append(p.Remarks, fmt.Sprintf("Accepted a dialog (%s): %q", event.Type, event.Message))
		p.wire.acceptDialog(p.attached, event.DefaultPrompt)
	case "Browser.downloadWillBegin", "Browser.downloadProgress", "Page.downloadWillBegin":
		p.noticeDownload(m.Params)
	case "Target.targetCreated", "Target.targetInfoChanged":
		tab := event.TargetInfo
		if m.Method == "Target.targetCreated" && tab.OpenerID == p.tab && tab.Type == "page" {
			p.opened = tab.TargetID
		}
		if tab.TargetID == p.opened {
			p.arrived = tab.URL != ""
		}
	case "Target.targetDestroyed":
		if event.TargetID == p.opened {
			p.opened = ""
		}
	}
}

// act does something to the page, and waits for what follows from it.
func (p *Page) act(action func() error) error {
	p.opened, p.arrived, p.downloads = "", false, nil
	err := cmp.Or(action(), p.settle())
	// A new tab may be for a download. Then it closes by itself, and would leave a call to it unanswered.
	for until := time.Now().Add(maxLoading); err == nil && p.opened != "" && !p.arrived && !p.Downloaded() && time.Now().Before(until); {
		err = p.wire.await(until)
	}
	if err != nil || p.opened == "" || !p.arrived && p.Downloaded() {
		return cmp.Or(err, p.finishDownloads())
	}
	left := p.tab
	if err := cmp.Or(p.finishDownloads(), p.enter(p.opened)); err != nil {
		return err
	}
	p.Remarks = append(p.Remarks, "This page opened in a new tab. back returns to the earlier one.")
	if state, _ := p.Eval("document.readyState"); state != `"complete"` {
		p.loading = true
	}
	return cmp.Or(p.session.remember(openerFile, left), p.settle())
}

func (p *Page) settle() error {
	began := time.Now()
	for p.lastActivity = began; ; {
		until := began.Add(maxBusyAfterLoad)
		if p.loading {
			until = began.Add(maxLoading)
		} else if ready := p.lastActivity.Add(idleTime); len(p.requests) == 0 && ready.Before(until) {
			until = ready
		}
		switch {
		case time.Now().Before(until):
			if err := p.wire.await(until); err != nil {
				return err
			}
		case p.loading:
			p.Remarks = append(p.Remarks, "The page is still loading.")
			return nil
		case time.Since(began) >= maxBusyAfterLoad || p.atRest():
			return nil
		}
	}
}

// atRest reports whether the page has nothing left to do. On a busy machine, a page may only seem idle because it has not run yet.
// So atRest calls the page, whose reply comes after any events that are waiting.
func (p *Page) atRest() bool {
	before := p.lastActivity
	_ = p.call("Runtime.evaluate", args{"expression": "0"}, nil) // a navigation may cut it short
	return p.lastActivity.Equal(before) && len(p.requests) == 0
}

// Open loads an address, or a file by its path.
func (p *Page) Open(address string) error {
	address, err := withScheme(address)
	if err != nil {
		return err
	}
	var result struct {
		ErrorText  string
		IsDownload bool
	}
	err = p.act(func() error {
		if err := p.call("Page.navigate", args{"url": address}, &result); err != nil || !result.IsDownload {
			return err
		}
		return p.expectDownload()
	})
	if err == nil && result.ErrorText != "" && !p.Downloaded() {
		err = fault.New(fault.BrowserFailed, "cannot open %.300s: %s", address, result.ErrorText)
	}
	return err
}

// Back goes to the previous page, or from a tab's first page to the tab that opened it.
func (p *Page) Back() error {
	var history struct {
		CurrentIndex int
		Entries      []struct{ ID int }
	}
	if err := p.call("Page.getNavigationHistory", nil, &history); err != nil {
		return err
	}
	if history.CurrentIndex > 0 {
		return p.act(func() error {
			return p.call("Page.navigateToHistoryEntry", args{"entryId": history.Entries[history.CurrentIndex-1].ID}, nil)
		})
	}
	left, opener := p.tab, p.session.recall(openerFile)
	if opener == left || p.enter(opener) != nil {
		return fault.New(fault.BrowserFailed, "there is no earlier page")
	}
	return p.wire.call("", "Target.closeTarget", args{"targetId": left}, nil)
}

// evaluated is the reply to a script.
type evaluated struct {
	Result struct {
		ObjectID string
		Value    json.RawMessage
	}
	ExceptionDetails *struct {
		Text      string
		Exception struct{ Description string }
	}
}

func (p *Page) script(method string, params args) (reply evaluated, err error) {
	if err = p.call(method, params, &reply); err == nil && reply.ExceptionDetails != nil {
		thrown, _, _ := strings.Cut(cmp.Or(reply.ExceptionDetails.Exception.Description, reply.ExceptionDetails.Text), "\n")
		err = fault.New(fault.BrowserFailed, "%.500s", thrown)
	}
	return reply, err
}

// Eval gives the value of an expression as JSON.
func (p *Page) Eval(expression string) (string, error) {
	reply, err := p.script("Runtime.evaluate", args{"expression": expression, "returnByValue": true, "awaitPromise": true, "userGesture": true})
	return cmp.Or(string(reply.Result.Value), "null"), err
}

// Screenshot gives a PNG of the window, or of the whole page.
func (p *Page) Screenshot(full bool) ([]byte, error) {
	var shot struct{ Data []byte }
	err := p.call("Page.captureScreenshot", args{"captureBeyondViewport": full}, &shot)
	return shot.Data, err
}
