package spore

import (
	"testing"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
)

func TestWhichFailuresOfAProviderPass(t *testing.T) {
	for failure, want := range map[fault.Type]bool{
		llm.RateLimit: true, llm.ProviderUnavailable: true, llm.NetError: true,
		llm.AuthInvalid: false, llm.QuotaExhausted: false, llm.ContentBlocked: false, llm.ProviderError: false,
	} {
		if passes(failure) != want {
			t.Errorf("passes(%s) is %v", failure, !want)
		}
	}
}
