package program

import (
	"testing"

	"github.com/spore/spore/pkg/operate/destination"
	"github.com/spore/spore/pkg/protocol/address"
)

func TestEveryFormOfAddressCanBeCheckedAndSentTo(t *testing.T) {
	for _, form := range address.Forms {
		if destination.Kinds[form.Scheme] == nil || senders()[form.Scheme] == nil {
			t.Errorf("%s lacks its destination.Kind or its deliver.Sender", form.Example)
		}
	}
	if len(destination.Kinds) != len(address.Forms) {
		t.Errorf("there are %d kinds of destination, and %d forms of address", len(destination.Kinds), len(address.Forms))
	}
}
