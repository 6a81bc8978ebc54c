package notice

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
)

// noticeCovers is how long one notice covers all others with the same cause. In that time each daily schedule hits the cause
// once.
const noticeCovers = 24 * time.Hour

// SharedCause identifies a failure that stops every spore on the same provider, such as a refused key. It is empty for any
// other failure.
func SharedCause(failure fault.Type, detail string) string {
	if !protocol.Fatal(failure) {
		return ""
	}
	// A provider's failure begins with PROVIDER/MODEL. The provider's own words follow, and may differ with each request.
	source, _, _ := strings.Cut(detail, ": ")
	if provider, _, _ := strings.Cut(source, "/"); !strings.Contains(provider, " ") {
		detail = provider
	}
	return fmt.Sprint(failure, " ", detail)
}

// PostShared queues a notice for each address that has not heard of its cause. With no cause, that is all of them.
func PostShared(cfg *config.Config, tx record.Tx, spore, cause string, addresses address.List, d record.Delivery) {
	if cause != "" {
		d.Notice = d.Notice.Hint("%s", strings.TrimPrefix(d.Notice.Next+"; spore health lists any other work that this stops", "; "))
	}
	for _, d.Address = range addresses {
		if cause != "" && toldByAnother(cfg, d.Address, cause, spore+" "+d.Key) {
			tx.Skip(d, "not sent, because an earlier notice to this address has the same cause")
		} else {
			tx.Post(d)
		}
	}
}

// toldByAnother reports whether another notice recently told an address of a cause. If none did, it records teller as
// the one that does. The same teller is not blocked later, so it can try again after a crash. On any error the answer is
// no, because a repeat is better than silence.
func toldByAnother(cfg *config.Config, to, cause, teller string) bool {
	dir := filepath.Join(cfg.StateDir, "told")
	_ = os.MkdirAll(dir, 0o700)
	mark, err := filelock.Whole().Open(filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(to+"\n"+cause)))), true)
	if err != nil {
		return false
	}
	defer mark.Close()
	first, _ := os.ReadFile(mark.Name())
	if info, err := mark.Stat(); err == nil && len(first) > 0 && stillCovers(cfg, info.ModTime()) {
		return string(first) != teller
	}
	_ = os.WriteFile(mark.Name(), []byte(teller), 0o600)
	return false
}

// stillCovers reports whether an earlier notice still covers its cause. It does not once the keys or settings have changed,
// because a failure after that is worth reporting again.
func stillCovers(cfg *config.Config, told time.Time) bool {
	return time.Since(told).Abs() < noticeCovers && !slices.ContainsFunc([]string{cfg.EnvironmentPath(), cfg.Path()}, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.ModTime().After(told)
	})
}
