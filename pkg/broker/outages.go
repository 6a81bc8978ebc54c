package broker

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

const (
	// outageItems is how many items in a row must fail. One alone may hold something that breaks the server, and must not block the rest.
	outageItems = 3
	// outageGap is the longest time between two failures of one outage.
	outageGap = time.Hour
)

// outages is a directory that counts, for each model, the items that have failed since its last reply. The count is the size of a
// file, so that the brokers of an xargs line share it with no lock. Losing a count only lets more items fail, so errors are
// ignored.
type outages string

func (dir outages) path(route protocol.Route) string {
	return filepath.Join(string(dir), strings.TrimSuffix(refusals(dir).prefix(route, true), "-")+".failed")
}

// end notes that the model has replied.
func (dir outages) end(route protocol.Route) { _ = os.Remove(dir.path(route)) }

// count returns how many items have failed. If add is true, it first adds one.
func (dir outages) count(route protocol.Route, add bool) int64 {
	path := dir.path(route)
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > outageGap {
		dir.end(route)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0
	}
	defer file.Close()
	if add {
		_, _ = file.WriteString(".")
	}
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// typeForItem returns the type of an item's last failure. That is a protocol.Fatal type if the other items would fail too. fresh
// is true if the item has not been counted yet.
func (dir outages) typeForItem(route protocol.Route, failure *llm.Error, fresh bool) fault.Type {
	switch {
	case outOfQuota(failure):
		return fault.QuotaExhausted
	case failure.NotFound:
		return fault.ModelNotFound
	case isOutage(failure) && dir.count(route, fresh) >= outageItems:
		return fault.ProviderDown
	default:
		return failure.Fault.Type
	}
}

func isOutage(failure *llm.Error) bool {
	return failure.Fault.Type == fault.ProviderUnavailable || failure.Fault.Type == fault.NetError
}
