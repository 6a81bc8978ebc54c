package config

import (
	"strings"
	"testing"
)

func TestAGatewaysKeyIsNotSentToTheVendor(t *testing.T) {
	for _, test := range []struct {
		settings, address string
		refused           bool
	}{
		{"", "", false},
		{"", "https://api.openai.com/v1/", false},
		{"", "https://user:hunter2@gateway.example/v1", true},
		{"", "gateway.example", true},
		{`{"providers": {"openai": {"url": "https://gateway.example/v1"}}}`, "https://gateway.example/v1", false},
		{`{"providers": {"openai": {"url": "https://api.openai.com/v1"}}}`, "https://gateway.example/v1", false},
	} {
		c, err := loadFrom(t, test.settings, "OPENAI_API_KEY=sk-dummy\n")
		succeed(t, err)
		t.Setenv("OPENAI_BASE_URL", test.address)
		_, err = c.Route("openai/m", "")
		if (err != nil) != test.refused || err != nil && (!strings.Contains(err.Error(), "OPENAI_BASE_URL") || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
