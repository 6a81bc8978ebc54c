package clock

import (
	"testing"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

func TestWhichFailuresOfAProviderPass(t *testing.T) {
	for failure, want := range map[fault.Type]bool{
		protocol.RateLimit: true, protocol.ProviderUnavailable: true, protocol.NetError: true,
		protocol.AuthInvalid: false, protocol.QuotaExhausted: false, protocol.ContentBlocked: false, protocol.ProviderError: false,
	} {
		if isTransient(failure) != want {
			t.Errorf("passes(%s) is %v", failure, !want)
		}
	}
}
