package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestRoutesToClouds(t *testing.T) {
	const aws = "AWS_ACCESS_KEY_ID=AKID\nAWS_SECRET_ACCESS_KEY=dummy-aws-secret\n"
	for _, name := range []string{awsKeyID, awsSecret, awsSession, "AWS_REGION", "AWS_DEFAULT_REGION", "AZURE_OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"} {
		t.Setenv(name, "")
	}
	for _, test := range []struct{ entry, model, want string }{
		{`"azure": {"url": "https://r.openai.azure.com/"}`, "azure/gpt-4.1", " responses https://r.openai.azure.com/openai/v1 gpt-4.1  2.2"},
		{`"work": {"url": "https://r.cognitiveservices.azure.com/openai/responses?api-version=2025-04-01-preview"}`, "work/gpt-4.1",
			"azure responses https://r.cognitiveservices.azure.com/openai gpt-4.1  2.2"},
		{`"azure": {"url": "https://r.services.ai.azure.com/anthropic/v1/messages"}`, "azure/claude-haiku-4-5", " messages https://r.services.ai.azure.com/anthropic/v1 claude-haiku-4-5  1.1"},
		{`"bedrock": {"url": "https://bedrock-runtime.eu-west-1.amazonaws.com"}`, "bedrock/global.anthropic.claude-haiku-4-5-20251001-v1:0",
			"bedrock messages https://bedrock-runtime.eu-west-1.amazonaws.com global.anthropic.claude-haiku-4-5-20251001-v1:0 eu-west-1 1"},
		{`"work": {"url": "https://vpce-1.bedrock-runtime.us-east-2.vpce.amazonaws.com"}`, "work/us.anthropic.claude-haiku-4-5",
			"bedrock messages https://vpce-1.bedrock-runtime.us-east-2.vpce.amazonaws.com us.anthropic.claude-haiku-4-5 us-east-2 1.1"},
		{`"vertex": {"url": "https://aiplatform.googleapis.com/v1/projects/p/locations/global"}`, "vertex/claude-haiku-4-5@20251001",
			"vertex messages https://aiplatform.googleapis.com/v1/projects/p/locations/global claude-haiku-4-5@20251001  1"},
		{`"vertex": {"url": "https://aiplatform.googleapis.com/v1/projects/p/locations/global"}`, "vertex/gemini-2.5-flash",
			"vertex chat https://aiplatform.googleapis.com/v1/projects/p/locations/global/endpoints/openapi google/gemini-2.5-flash  0.3"},
		// A gateway that only has a cloud's name is called as it is.
		{`"bedrock": {"api": "chat", "url": "https://gateway.example"}`, "bedrock/claude-haiku-4-5", " chat https://gateway.example claude-haiku-4-5  1.1"},
	} {
		name, _, _ := strings.Cut(test.model, "/")
		c, err := loadFrom(t, `{"providers": {`+test.entry+`}}`, aws+strings.ToUpper(name)+"_API_KEY=k\n")
		succeed(t, err)
		r, err := c.Route(test.model, "")
		if got := fmt.Sprintf("%s %s %s %s %s %v", r.Cloud, r.API, r.URL, r.ID, r.Region, r.Price.Input.USD()); err != nil || got != test.want || r.AWS.ID != "" {
			t.Errorf("%s:\n got %s, %v\nwant %s", test.entry, got, err, test.want)
		}
	}

	// Amazon's variables are a provider's key only once they are used as one.
	for settings, withheld := range map[string]bool{"": false, `{"providers": {"bedrock": {"url": "https://bedrock-runtime.eu-west-1.amazonaws.com"}}}`: true} {
		c, err := loadFrom(t, settings, aws)
		succeed(t, err)
		if _, err := c.PassEnv([]string{awsSecret}); (err != nil) != withheld {
			t.Errorf("with %q: got %v", settings, err)
		}
	}
}

func TestBadAccessIsRefusedAndNotQuoted(t *testing.T) {
	for _, fields := range []string{
		`"url": "https://h.example?api-version=1&key=hunter2"`, `"headers": ["hunter2"]`, `"headers": {"Bearer hunter2": "x"}`,
		`"headers": {"A": "hunter2\nB: c"}`, `"headers": {"A": "hunter2", "a": "x"}`, `"headers": {"Host": "hunter2"}`, `"headers": {"A": "${hunter2"}`,
	} {
		if _, err := loadFrom(t, `{"providers": {"openai": {`+fields+`}}}`, ""); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", fields, err)
		}
	}
}

func TestAKeyWrittenInAHeaderIsASecret(t *testing.T) {
	c, err := loadFrom(t, `{"providers": {"openai": {"headers": {"Authorization": "Bearer dummy-written-key-1", "X-Team": "the-billing-team"}}}}`, "")
	succeed(t, err)
	route, err := c.Route("openai/m", "")
	succeed(t, err)
	if !slices.Equal(route.Secrets, []string{"dummy-written-key-1"}) || !slices.Contains(c.Credentials(), route.Secrets[0]) {
		t.Errorf("the route's secrets are %q", route.Secrets)
	}
}

func TestAUsersPriceCountsTheHourCacheAtTwiceTheInput(t *testing.T) {
	c, err := loadFrom(t, `{"prices": {"anthropic/m": {"input": 3, "output": 15, "cacheWrite": 3.75}}}`, "")
	succeed(t, err)
	if model, err := c.Price("anthropic/m"); err != nil || model.CacheWrite1h.USD() != 6 {
		t.Errorf("got %v, %v", model.CacheWrite1h, err)
	}
}

func TestAGatewaysModelHasItsMakersControlsButNoPrice(t *testing.T) {
	c, err := loadFrom(t, `{"providers": {"corp": {"api": "messages", "url": "https://gateway.example"}}}`, "")
	succeed(t, err)
	for id, reasons := range map[string]bool{"claude-haiku-4-5": true, "m": false} {
		if m, err := c.Price("corp/" + id); err != nil || !m.Unpriced || m.Reasons() != reasons || m.Adaptive {
			t.Errorf("%s: got %+v, %v", id, m, err)
		}
	}
}
