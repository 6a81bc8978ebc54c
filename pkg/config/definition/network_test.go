package definition

import (
	"reflect"
	"testing"
)

func TestAPrecursorOnlyNarrowsItsReach(t *testing.T) {
	spore := Reach{Secrets: []string{"a"}, Sources: []string{"s"}, Pinned: map[string][]string{"s.team": {"x", "y"}}}
	for _, wider := range []Reach{
		{Secrets: []string{"b"}},
		{Sources: []string{"t"}},
		{Sources: []string{"s"}, Pinned: map[string][]string{"s.team": {"z"}}},
	} {
		if _, err := wider.Within(spore); err == nil {
			t.Errorf("%+v was accepted", wider)
		}
	}
	got, err := Reach{Sources: []string{"s"}, Pinned: map[string][]string{"s.site": {"p"}}}.Within(spore)
	if want := map[string][]string{"team": {"x", "y"}, "site": {"p"}}; err != nil || !reflect.DeepEqual(got.PinnedFor("s"), want) || got.Secrets != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}
