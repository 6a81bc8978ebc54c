package definition

import "github.com/spore/spore/pkg/event"

// Of gives one pair of limits in the units of the record: rounds, dollars or milliseconds.
func (l Limits) Of(dimension event.Dimension) (soft, hard float64) {
	switch dimension {
	case event.Rounds:
		return float64(l.Rounds.Soft), float64(l.Rounds.Hard)
	case event.Cost:
		return l.Cost.Soft.USD(), l.Cost.Hard.USD()
	case event.Wall:
		return float64(l.Wall.Soft.Milliseconds()), float64(l.Wall.Hard.Milliseconds())
	}
	return 0, 0
}
