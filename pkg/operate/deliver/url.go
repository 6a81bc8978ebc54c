package deliver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/broker/proxy"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const postTimeout = 20 * time.Second

// Report is the body of the request to a URL.
type Report struct {
	// ID is the same in every attempt, and is also the Idempotency-Key header.
	ID     string        `json:"id"`
	Spore  string        `json:"spore"`
	Origin record.Origin `json:"origin"`
	Source string        `json:"source,omitempty"`
	Text   string        `json:"text"`
	// Either Turn or Error is set.
	Turn  record.Turn  `json:"turn,omitzero"`
	Error *fault.Error `json:"error,omitempty"`
}

// Post is the Sender for http and https. It follows no redirect, and its errors leave out the URL, which may be a secret.
func Post(ctx context.Context, p *Parcel) error {
	id := fmt.Sprintf("%s-%d-%d", p.Workspace.Name, p.At.UnixMilli(), p.DeliveryNo)
	body, err := json.Marshal(Report{id, p.Workspace.Name, p.Origin, p.Source, p.Text, p.Turn, p.Notice})
	if err != nil {
		return Permanent(err)
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.Address, bytes.NewReader(body))
	if err != nil {
		return Permanent(errors.New("the address is not a URL"))
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": {id}, "User-Agent": {"spore/" + version.String()}}

	transport := http.DefaultTransport
	if p.Ruled {
		def, err := definition.Load(p.Workspace.Path(workspace.Definition))
		if err != nil {
			return err
		}
		policy := netrule.NewPolicy(def.Rules(p.Config.Contain))
		if p.Origin == record.API {
			policy.Named = nil // the private hosts that the agent may reach are not its caller's
		}
		ruled := proxy.New(protocol.NetworkSpec{Policy: policy}, proxy.Unsupervised{}, nil, proxy.Outside{Proxy: http.ProxyFromEnvironment})
		defer ruled.Close()
		transport = ruled
	}
	reply, err := transport.RoundTrip(request)
	if fault.Is(err, fault.Denied) {
		return Permanent(err)
	} else if err != nil {
		return err
	}
	_ = reply.Body.Close()
	return judge(reply)
}

func judge(reply *http.Response) error {
	// The reply's own words stay out of the record, which an agent reads.
	refusal := fmt.Errorf("it answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	switch status := reply.StatusCode; {
	case status/100 == 2:
		return nil
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests:
		seconds, _ := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 24)
		return After(refusal, time.Duration(seconds)*time.Second)
	}
	return Permanent(refusal)
}
