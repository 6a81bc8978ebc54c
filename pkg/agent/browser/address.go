package browser

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

var (
	hasScheme = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*://|about:|data:)`)
	hostLike  = regexp.MustCompile(`^(localhost|[^.:]+(\.[^.:]+)+\.?|.+:\d+|\[.+\])$`)
	fileLike  = regexp.MustCompile(`(?i)\.(x?html?|pdf|svg|png|jpe?g|gif|webp|txt|md|csv|tsv|json|xml|log)$`)
	loopback  = regexp.MustCompile(`^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$`)
)

// withScheme adds a scheme to an address that has none. The address names a file if that file exists, and a host only if it looks
// like one.
func withScheme(address string) (string, error) {
	if hasScheme.MatchString(address) {
		return address, nil
	}
	name, rest := address, ""
	if at := strings.IndexAny(address, "?#"); at > 0 && !exists(address) {
		name, rest = address[:at], address[at:]
	}
	path, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	switch first, _, _ := strings.Cut(name, "/"); {
	case exists(path):
		return (&url.URL{Scheme: "file", Path: path}).String() + rest, nil
	case loopback.MatchString(first):
		return "http://" + address, nil
	case hostLike.MatchString(first) && !fileLike.MatchString(name[:min(len(name), len(first)+1)]) && !exists(first):
		return "https://" + address, nil
	}
	return "", fault.New(fault.BrowserFailed, "there is no file %.300s", path).Hint("check the path; for a site, begin with https://")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
