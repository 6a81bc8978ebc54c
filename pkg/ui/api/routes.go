package api

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// OpenAPI describes the routes.
//
//go:embed openapi.json
var OpenAPI string

const (
	maxBody = 32 << 20
	// maxOpen is how many requests of one caller, streams included, may be under way.
	maxOpen = 256
)

// route is one endpoint. parameters lists the query parameters that it accepts.
type route struct {
	method, path string
	parameters   []string
	handle       func(*call) error
}

func callerRoutes() []route {
	const one = "/v1/spores/{name}"
	return []route{
		{http.MethodGet, "/metrics", nil, (*call).metrics},
		{http.MethodGet, "/v1/spores", nil, (*call).list},
		{http.MethodGet, one, nil, (*call).show},
		{http.MethodPost, one + "/messages", []string{"wait"}, (*call).send},
		{http.MethodGet, one + "/messages/{inbox}", nil, (*call).await},
		{http.MethodGet, one + "/events", []string{"after", "last", "follow", "event", "turn"}, (*call).events},
		{http.MethodGet, one + "/turns", []string{"last", "turn"}, (*call).turns},
		{http.MethodGet, one + "/usage", []string{"days", "since", "until", "tz"}, (*call).usage},
		{http.MethodGet, one + "/conversations", nil, (*call).conversations},
		{http.MethodPost, one + "/open", nil, (*call).openConversation},
		{http.MethodPost, one + "/compact", nil, (*call).compact},
		{http.MethodPost, one + "/stop", nil, (*call).stop},
		{http.MethodPost, one + "/wrap", nil, (*call).wrap},
		{http.MethodPost, one + "/extend", nil, (*call).extend},
		{http.MethodGet, one + "/approvals", nil, (*call).approvals},
		{http.MethodPost, one + "/approvals/{number}", nil, (*call).answerApproval},
		{http.MethodGet, one + "/proposals", []string{"all"}, (*call).proposals},
		{http.MethodGet, one + "/proposals/{id}", nil, (*call).proposal},
		{http.MethodPost, one + "/proposals/{id}/approve", []string{"wait"}, (*call).approveProposal},
		{http.MethodPost, one + "/proposals/{id}/deny", nil, (*call).denyProposal},
	}
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	serve := func(method, path string, handle func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if method != "" && r.Method != method {
				w.Header().Set("Allow", method)
				s.fail(w, fault.New(fault.MethodNotAllowed, "this path takes %s", method))
			} else if err := handle(w, r); err != nil {
				s.fail(w, err)
			}
		})
	}
	for _, route := range callerRoutes() {
		serve(route.method, route.path, func(w http.ResponseWriter, r *http.Request) error { return s.answer(route, w, r) })
	}
	serve(http.MethodPost, "/hook/{hook}", s.receive)
	serve(http.MethodPost, "/hook/{hook}/{token...}", s.receive)
	serve(http.MethodGet, "/healthz", s.healthz())
	serve(http.MethodGet, "/v1/openapi.json", func(w http.ResponseWriter, _ *http.Request) error {
		s.reply(w, http.StatusOK, json.RawMessage(OpenAPI))
		return nil
	})
	serve("", "/", func(http.ResponseWriter, *http.Request) error {
		return fault.New(fault.NotFound, "no such path").Hint("GET /v1/openapi.json lists them")
	})
	return mux
}

// call is one request of a known caller.
type call struct {
	*server
	w      http.ResponseWriter
	r      *http.Request
	caller Caller
	// name is a spore that exists and that the caller may see, if the path has one.
	name string
	// malformed is the first parameter that could not be read.
	malformed error
}

func (s *server) answer(route route, w http.ResponseWriter, r *http.Request) error {
	c := &call{server: s, w: w, r: r, name: r.PathValue("name")}
	if err := c.authenticate(); err != nil {
		return err
	}
	left := s.allowance(c.caller)
	defer left.open.Add(-1)
	if left.open.Add(1) > maxOpen {
		return fault.New(fault.RateLimited, "%s has %d requests open", c.caller.Name, maxOpen).Hint("close some")
	}
	if !left.rate.Allow() {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(60/float64(c.caller.PerMinute)))))
		return fault.New(fault.RateLimited, "%s is past its %d requests a minute", c.caller.Name, c.caller.PerMinute)
	}
	if err := c.authorise(); err != nil {
		return err
	}
	for name := range r.URL.Query() {
		if !slices.Contains(route.parameters, name) {
			return fault.New(fault.Usage, "%.40q is not a parameter of this path", name).Hint("GET /v1/openapi.json lists them")
		}
	}
	return route.handle(c)
}

// decode reads the body as JSON. An empty one is an empty object.
func (c *call) decode(into any) error {
	body, done, err := c.body(c.w, c.r, maxBody, fault.New(fault.TooLarge, "the body is past the limit of %d MiB", maxBody>>20))
	defer done()
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	if err := c.refuseToken(body); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fault.New(fault.Usage, "the body is not what this path takes: %.200s", explainJSONError(err)).Hint("GET /v1/openapi.json describes it")
	}
	if decoder.More() {
		return fault.New(fault.Usage, "the body holds more than one JSON value")
	}
	return nil
}

// explainJSONError describes a decoder's error without the names of Go's types.
func explainJSONError(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return cmp.Or(wrong.Field, "it") + " cannot be a JSON " + wrong.Value
	}
	return strings.TrimPrefix(err.Error(), "json: ")
}

func (c *call) refuseToken(content []byte) error {
	if bytes.Contains(content, []byte(c.caller.token)) {
		return fault.New(fault.Usage, "the body holds your token, which must not reach a spore or its record")
	}
	return nil
}

func (c *call) query(name string) string { return c.r.URL.Query().Get(name) }

// count reads a number that is not negative. Empty text is zero.
func (c *call) count(what, text string) int64 {
	n, err := strconv.ParseUint(text, 10, 62)
	if err != nil && text != "" && c.malformed == nil {
		c.malformed = fault.New(fault.Usage, "%s must be a whole number, zero or more", what)
	}
	return int64(n)
}

func (c *call) flag(name string, absent bool) bool {
	if !c.r.URL.Query().Has(name) {
		return absent
	}
	value, err := strconv.ParseBool(c.query(name))
	if err != nil && c.malformed == nil {
		c.malformed = fault.New(fault.Usage, "%s must be true or false", name)
	}
	return value
}

// result replies with a value, unless err is set.
func (c *call) result(value any, err error) error {
	if err == nil {
		c.reply(c.w, http.StatusOK, value)
	}
	return err
}
