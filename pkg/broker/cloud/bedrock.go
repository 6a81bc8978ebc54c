package cloud

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/spore/spore/pkg/protocol"
)

const (
	eventStream = "application/vnd.amazon.eventstream"
	// maxFrame is the format's own limit.
	maxFrame = 25 << 20
)

// invokes reports whether the route uses Bedrock's own API. Bedrock serves the common APIs under a path, and its own at the top.
func (t *transport) invokes() bool {
	return t.route.Cloud == protocol.Bedrock && t.route.API == protocol.Messages && strings.Count(t.route.URL, "/") == 2
}

// betasInBody moves the Anthropic-Beta header into the body, since Bedrock's own API does not read the header.
func betasInBody(request *http.Request, body string) string {
	betas := strings.FieldsFunc(strings.Join(request.Header.Values("Anthropic-Beta"), ","), func(r rune) bool { return r == ',' || r == ' ' })
	request.Header.Del("Anthropic-Beta")
	if changed, err := sjson.Set(body, "anthropic_beta", betas); len(betas) > 0 && err == nil {
		return changed
	}
	return body
}

func sign(request *http.Request, body string, key protocol.AWSKey, region string) error {
	if region == "" {
		return errors.New("its address names no region to sign for, and AWS_REGION is not set")
	}
	service := "bedrock"
	if strings.Contains(request.URL.Hostname(), "bedrock-mantle.") {
		service = "bedrock-mantle"
	}
	hash := sha256.Sum256([]byte(body))
	return sigv4.New().SignRequest(&sigv4.SignRequestInput{
		Request: request, PayloadHash: hash[:], Service: service, Region: region,
		Credentials: credentials.Credentials{AccessKeyID: key.ID, SecretAccessKey: key.Secret, SessionToken: key.Session},
	})
}

// unframed reads Bedrock's binary frames as the server-sent events that they wrap.
type unframed struct {
	frames io.Reader
	events bytes.Buffer
}

func (u *unframed) Read(buffer []byte) (int, error) {
	for u.events.Len() == 0 {
		frame, err := eventstream.NewDecoder().Decode(io.LimitReader(u.frames, maxFrame), nil)
		if err != nil {
			return 0, err
		}
		var event bytes.Buffer
		if err := json.Compact(&event, eventIn(frame)); err == nil {
			fmt.Fprintf(&u.events, "event: %s\ndata: %s\n\n", gjson.GetBytes(event.Bytes(), "type").Str, &event)
		}
	}
	return u.events.Read(buffer)
}

func eventIn(frame eventstream.Message) []byte {
	header := func(name string) string {
		if value := frame.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	if header(":message-type") == "event" {
		event, _ := base64.StdEncoding.DecodeString(gjson.GetBytes(frame.Payload, "bytes").Str) // any other kind of event is skipped
		return event
	}
	kind := cmp.Or(header(":exception-type"), header(":error-code"))
	status := map[string]int{"throttlingException": http.StatusTooManyRequests, "validationException": http.StatusBadRequest}[kind]
	event, _ := json.Marshal(map[string]any{"type": "error", "error": map[string]any{
		"type": kind, "status_code": status, "message": cmp.Or(gjson.GetBytes(frame.Payload, "message").Str, header(":error-message"), kind),
	}})
	return event
}
