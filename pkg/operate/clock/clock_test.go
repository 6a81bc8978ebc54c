package clock

import (
	"testing"

	"github.com/spore/spore/pkg/fault"
)

func TestWhichFailuresOfAProviderPass(t *testing.T) {
	for failure, want := range map[fault.Type]bool{
		fault.RateLimit: true, fault.ProviderUnavailable: true, fault.NetError: true,
		fault.AuthInvalid: false, fault.QuotaExhausted: false, fault.ContentBlocked: false, fault.ProviderError: false,
	} {
		if isTransient(failure) != want {
			t.Errorf("passes(%s) is %v", failure, !want)
		}
	}
}
