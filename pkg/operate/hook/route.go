package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config"
)

// RouterWall is how long a router may take.
const RouterWall = 10 * time.Second

// Route is what a router decides about one message. The zero value sends it now.
type Route struct {
	Wait    time.Duration `json:"waitNs"`
	Summary string        `json:"summary,omitempty"`
	// Batch, if set, sends the message together with the first waiting one that has the same key.
	Batch string `json:"batch,omitempty"`
	// Replaces makes the message replace the earlier ones of its batch, which then wait for it.
	Replaces bool `json:"replaces,omitempty"`
	// Ask leaves the decision to a precursor.
	Ask bool `json:"-"`
}

// RouteSchema is the form in which that precursor answers.
const RouteSchema = `{"type": "object", "additionalProperties": false, "properties": {
"wait": {"type": ["string", "number"], "description": "The delay, as 10m or 2h, or in seconds. 0 delivers it now."},
"summary": {"type": "string", "description": "One line on what it is."},
"batch": {"type": "string", "description": "A key. Those that wait with one key are delivered together."},
"replaces": {"type": "string", "description": "A key, in place of batch. Of those that wait with it, only the last matters."}}}`

// ParseRoute reads what a router printed.
func ParseRoute(output []byte) (route Route, err error) {
	if len(bytes.TrimSpace(output)) == 0 {
		return route, nil
	}
	root, err := config.ServerFile{Path: "its output", Text: output}.Root()
	if err != nil {
		return route, err
	}
	var replaces string
	optional := func(read func(config.Entry) error) func(config.Entry) error {
		return func(e config.Entry) error {
			if string(e.JSON) == "null" { // what jq gives for a missing field
				return nil
			}
			return read(e)
		}
	}
	err = root.Read(config.Fields{
		"wait": optional(func(e config.Entry) error {
			var seconds float64
			if json.Unmarshal(e.JSON, &seconds) == nil {
				e.JSON = fmt.Appendf(nil, `"%.3fs"`, seconds)
			}
			return config.Parsed(&route.Wait, duration)(e)
		}),
		"summary":  optional(config.Text(&route.Summary)),
		"batch":    optional(config.Text(&route.Batch)),
		"replaces": optional(config.Text(&replaces)),
		"ask": func(e config.Entry) error {
			if json.Unmarshal(e.JSON, &route.Ask) != nil {
				return e.Wrong("it must be true or false")
			}
			return nil
		},
	})
	if err == nil && replaces != "" && route.Batch != "" {
		err = errors.New("its output has both batch and replaces")
	}
	if err != nil {
		return Route{}, err
	}
	if route.Replaces = replaces != ""; route.Replaces {
		route.Batch = replaces
	}
	route.Summary = plain.Line(route.Summary, 500)
	return route, nil
}
