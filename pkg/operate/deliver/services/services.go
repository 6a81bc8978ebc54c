// Package services sends a parcel to a URL or to a named address, in the format that the service expects. Only spore-tick
// links it. The errors that it records never contain a URL, a token or the receiver's own words.
package services

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"

	"github.com/spore/spore/pkg/broker/proxy"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// sending is one parcel on its way to one address.
type sending struct {
	to        config.Address
	parcel    *deliver.Parcel
	transport http.RoundTripper
}

// kinds has a row for each of config.AddressKinds.
var kinds = map[string]func(sending, context.Context) error{
	"json":        sending.report,
	"slack":       sending.slack,
	"discord":     sending.discord,
	"mattermost":  sending.mattermost,
	"teams":       sending.teams,
	"google-chat": sending.googleChat,
	"ntfy":        sending.ntfy,
	"matrix":      sending.matrix,
	"email":       sending.email,
	"command":     sending.command,
}

// ToName is the deliver.Sender for the entries of addresses.json. A missing or broken entry may still be fixed, so its
// deliveries are retried.
func ToName(ctx context.Context, p *deliver.Parcel) error {
	to, err := p.Config.Address(p.Address)
	if err != nil {
		return err
	}
	if err := to.CheckAgent(p.Workspace.Lead().Name); p.Ruled && err != nil {
		return deliver.Permanent(err)
	}
	return kinds[to.Kind](sending{to, p, http.DefaultTransport}, ctx)
}

// ToURL is the deliver.Sender for http and https.
func ToURL(ctx context.Context, p *deliver.Parcel) error {
	s := sending{config.Address{Kind: kindOf(p.Address), URL: p.Address}, p, http.DefaultTransport}
	if p.Origin == record.API && s.to.Kind != "json" {
		p.Turn.Deliverables, p.Turn.MoreDeliverables = nil, 0 // an HTTP caller may have the answer, but not the workspace's files
	}
	if p.Ruled {
		def, err := definition.Load(p.Workspace.Path(workspace.Definition))
		if err != nil {
			return err
		}
		policy := netrule.NewPolicy(def.Rules(p.Config.Contain))
		if p.Origin == record.API {
			policy.Named = nil // an HTTP caller may not use the private hosts that the agent may reach
		}
		ruled := proxy.New(protocol.NetworkSpec{Policy: policy}, proxy.Unsupervised{}, nil, proxy.Outside{Proxy: http.ProxyFromEnvironment})
		defer ruled.Close()
		s.transport = ruled
	}
	return kinds[s.to.Kind](s, ctx)
}

// webhooks match the host and the path of the URLs that services hand out.
var webhooks = map[string]string{
	"slack":       `^hooks\.slack(-gov)?\.com/services/|^discord\.com/api/webhooks/.*/slack$`,
	"discord":     `^(\w+\.)?discord(app)?\.com/api/(v\d+/)?webhooks/[^/]+/[^/]+$`,
	"mattermost":  `/hooks/[a-z0-9]{26}$`,
	"teams":       `^[\w.-]+\.webhook\.office\.com/`,
	"google-chat": `^chat\.googleapis\.com/`,
	"ntfy":        `^ntfy\.sh/[\w-]+$`,
}

// kindOf recognises a chat service by its URL. The plain JSON report would be refused there, or could ping everyone.
func kindOf(address string) string {
	if to, err := url.Parse(address); err == nil {
		for kind, pattern := range webhooks {
			if regexp.MustCompile(pattern).MatchString(to.Hostname() + to.Path) {
				return kind
			}
		}
	}
	return "json"
}

// quoted is an error that carries the receiver's own words. They are left out of its text, because an agent can read the
// record.
type quoted struct {
	error
	words string
}

func (q quoted) Unwrap() error { return q.error }

// Words returns what the receiver said about a failure. Show it only to the owner.
func Words(err error) string {
	q, _ := errors.AsType[quoted](err)
	return q.words
}
