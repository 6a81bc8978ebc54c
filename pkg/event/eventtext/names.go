package eventtext

import (
	"slices"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/fault"
)

// CheckEventNames refuses a name that no event has. A filter on such a name would silently match nothing.
func CheckEventNames(names []string) error {
	for _, name := range names {
		if known := EventNames(); !slices.Contains(known, name) {
			return fault.New(fault.Usage, "there is no event called %.80q", name).Hint("%s", suggest.Hint(name, known))
		}
	}
	return nil
}

// EventNames lists every kind of event.
func EventNames() []string {
	names := make([]string, len(describers))
	for i, known := range describers {
		names[i] = known.name
	}
	return names
}
