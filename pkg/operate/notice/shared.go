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

// remembered is how long one notice stands for all with its cause. In that time each daily schedule meets the cause once.
const remembered = 24 * time.Hour

// SharedCause names a failure that stops every spore which uses the same provider, such as a refused key. It is empty for any other.
func SharedCause(failure fault.Type, detail string) string {
	if !protocol.Fatal(failure) {
		return ""
	}
	// A provider's failure begins with PROVIDER/MODEL. Its own words follow, and may differ with each request.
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

// toldByAnother reports whether an address has lately been told of a cause. If not, the teller is noted as the one who does.
// A teller who crashes before posting may so try again. On any error the answer is no, since a repeat is better than silence.
func toldByAnother(cfg *config.Config, to, cause, teller string) bool {
	dir := filepath.Join(cfg.StateDir, "told")
	_ = os.MkdirAll(dir, 0o700)
	mark, err := filelock.Whole().Open(filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(to+"\n"+cause)))), true)
	if err != nil {
		return false
	}
	defer mark.Close()
	first, _ := os.ReadFile(mark.Name())
	if info, err := mark.Stat(); err == nil && len(first) > 0 && stillStands(cfg, info.ModTime()) {
		return string(first) != teller
	}
	_ = os.WriteFile(mark.Name(), []byte(teller), 0o600)
	return false
}

// stillStands is false once the keys have changed, since a failure is then news again.
func stillStands(cfg *config.Config, told time.Time) bool {
	return time.Since(told).Abs() < remembered && !slices.ContainsFunc([]string{cfg.EnvironmentPath(), cfg.Path()}, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.ModTime().After(told)
	})
}
