package browser

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/fault"
)

// download is what the browser's events have said about one download.
type download struct{ GUID, URL, SuggestedFilename, State string }

// allowDownloads makes the browser save downloads in the session's directory. The user's own browser keeps its own setting.
func (p *Page) allowDownloads() error {
	if p.session.hostPort != "" {
		return nil
	}
	return p.wire.call("", "Browser.setDownloadBehavior", args{"behavior": "allowAndName", "downloadPath": p.session.path(downloadsDir), "eventsEnabled": true}, nil)
}

// noticeDownload records a download's event. Each step may be reported twice, by the page and by the browser.
func (p *Page) noticeDownload(params json.RawMessage) {
	var news download
	_ = json.Unmarshal(params, &news)
	if at := slices.IndexFunc(p.downloads, func(d *download) bool { return d.GUID == news.GUID }); at >= 0 {
		p.downloads[at].State = cmp.Or(news.State, p.downloads[at].State)
	} else if news.URL != "" {
		p.downloads = append(p.downloads, &news)
	}
}

// Downloaded reports whether the last action led to a file.
func (p *Page) Downloaded() bool { return len(p.downloads) > 0 }

// expectDownload waits for a download to begin. The page shows no sign of it until the server answers.
func (p *Page) expectDownload() (err error) {
	const patience = 8 * time.Second
	for until := time.Now().Add(patience); err == nil && !p.Downloaded(); err = p.wire.await(until) {
		if time.Now().After(until) {
			p.Remarks = append(p.Remarks, fmt.Sprintf("No download began in %s.", patience))
			break
		}
	}
	return err
}

// finishDownloads waits for each download to end, and adds a remark that says where the file is.
func (p *Page) finishDownloads() error {
	until := time.Now().Add(maxLoading)
	for _, d := range p.downloads {
		if p.session.hostPort != "" {
			p.Remarks = append(p.Remarks, fmt.Sprintf("The user's browser downloads %q, to a folder of theirs.", d.SuggestedFilename))
			continue
		}
		for d.State != "completed" && d.State != "canceled" && time.Now().Before(until) {
			if err := p.wire.await(until); err != nil {
				return err
			}
		}
		if d.State != "completed" {
			_ = p.wire.call("", "Browser.cancelDownload", args{"guid": d.GUID}, nil) // it may have ended
			return fault.New(fault.BrowserFailed, "the download of %.300s failed, or took over %s", d.URL, maxLoading).Hint("fetch it with curl")
		}
		dir := p.session.path(downloadsDir)
		name := filepath.Base(d.SuggestedFilename)
		saved := filepath.Join(dir, name)
		for n := 2; exists(saved); n++ {
			saved = filepath.Join(dir, fmt.Sprint(n, "-", name))
		}
		if err := atomicfile.Move(filepath.Join(dir, d.GUID), saved, atomicfile.Overwrite); err != nil {
			return fault.New(fault.BrowserFailed, "cannot keep the download: %w", err)
		}
		p.Remarks = append(p.Remarks, fmt.Sprintf("That is a download, not a page. It is in %q until the turn ends.", saved))
	}
	return nil
}
