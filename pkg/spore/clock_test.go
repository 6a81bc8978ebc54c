package spore

import (
	"testing"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/wire"
)

func TestWhichFailuresOfAProviderPass(t *testing.T) {
	for failure, want := range map[fault.Type]bool{
		wire.RateLimit: true, wire.ProviderUnavailable: true, wire.NetError: true,
		wire.AuthInvalid: false, wire.QuotaExhausted: false, wire.ContentBlocked: false, wire.ProviderError: false,
	} {
		if passes(failure) != want {
			t.Errorf("passes(%s) is %v", failure, !want)
		}
	}
}
