package address

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

const (
	// Ruled is a prefix for an address that an agent or a caller may have chosen. Such an address is trusted less than one that
	// the owner chose.
	Ruled = "ruled+"
	// MaxList is how many addresses one field may have.
	MaxList = 10
)

// List is the value of a field that takes one address or several. In JSON, a single address is a string.
type List []string

// MarshalJSON implements json.Marshaler.
func (l List) MarshalJSON() ([]byte, error) {
	if len(l) == 1 {
		return json.Marshal(l[0])
	}
	return json.Marshal([]string(l))
}

// UnmarshalJSON implements json.Unmarshaler.
func (l *List) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		*l = List{""}
		return json.Unmarshal(text, &(*l)[0])
	}
	return json.Unmarshal(text, (*[]string)(l))
}

// Route says where the outcome of a piece of work goes.
type Route struct {
	To        List `json:"to,omitempty"`
	OnFailure List `json:"onFailure,omitempty"`
}

// ParseRoute is the reverse of ReplyTo.
func ParseRoute(replyTo string) (r Route) {
	if replyTo != "" && (replyTo[0] != '{' || json.Unmarshal([]byte(replyTo), &r) != nil) {
		return Route{To: List{replyTo}}
	}
	return r
}

// ReplyTo is the route as a message carries it: nothing, one address, or else a JSON object.
func (r Route) ReplyTo() string {
	if len(r.To) <= 1 && len(r.OnFailure) == 0 {
		return strings.Join(r.To, "")
	}
	text, _ := json.Marshal(r)
	return string(text)
}

// All lists the addresses of both fields.
func (r Route) All() List { return slices.Concat(r.To, r.OnFailure) }

// Trouble lists the addresses that a failure is sent to.
func (r Route) Trouble() List {
	if len(r.OnFailure) > 0 {
		return r.OnFailure
	}
	return r.To
}

// Map changes each address.
func (r Route) Map(change func(string) string) (changed Route) {
	for _, to := range r.To {
		changed.To = append(changed.To, change(to))
	}
	for _, to := range r.OnFailure {
		changed.OnFailure = append(changed.OnFailure, change(to))
	}
	return changed
}

// Show gives an address or a ReplyTo as a person or an agent may see it: without the path of a URL, which is often a secret.
func Show(replyTo string) string {
	return strings.Join(ParseRoute(replyTo).Map(showOne).All(), ", ")
}

func showOne(to string) string {
	to = strings.TrimPrefix(to, Ruled)
	if parsed, err := url.Parse(to); err == nil && parsed.Host != "" {
		return parsed.Scheme + "://" + parsed.Host
	}
	return to
}
