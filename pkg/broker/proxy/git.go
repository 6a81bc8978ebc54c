package proxy

import (
	"net/http"
	"strings"

	"github.com/spore/spore/pkg/protocol/netrule"
)

// repository is a path at which a server has said that git can fetch.
type repository struct {
	target netrule.Target
	path   string
}

// noteRepository remembers the reply with which git's smart HTTP begins a fetch.
func (p *Proxy) noteRepository(e *entry, reply *http.Response) {
	path, listing := strings.CutSuffix(e.Path, "/info/refs")
	if listing && reply.StatusCode == http.StatusOK && reply.Header.Get("Content-Type") == "application/x-git-upload-pack-advertisement" {
		p.repositories.Store(repository{e.Target, path}, true)
	}
}

// isGitFetch reports whether a request is the POST of a git fetch, which changes nothing. The server must have answered as a git
// server before. The path alone is not enough, since another kind of server might ignore the end of the path.
func (p *Proxy) isGitFetch(r *http.Request, e *entry) bool {
	path, fetching := strings.CutSuffix(e.Path, "/git-upload-pack")
	if !fetching || r.Method != http.MethodPost || r.URL.RawQuery != "" || r.Header.Get("Content-Type") != "application/x-git-upload-pack-request" {
		return false
	}
	_, known := p.repositories.Load(repository{e.Target, path})
	return known
}
