package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

const (
	jsonLines   = "application/x-ndjson"
	eventStream = "text/event-stream"
	// recheck is the longest that a stream goes on sending after its token has been revoked.
	recheck = time.Second
)

func (c *call) watchOptions(sse bool) (options spore.WatchOptions, err error) {
	options = spore.WatchOptions{After: c.count("after", c.query("after")), Follow: c.flag("follow", true), Turn: c.query("turn")}
	for _, list := range c.r.URL.Query()["event"] {
		options.Events = append(options.Events, strings.Split(list, ",")...)
	}
	// A client that reconnects repeats its first URL, so the header wins.
	if seen := c.r.Header.Get("Last-Event-ID"); seen != "" && sse {
		options.After = c.count("Last-Event-ID", seen)
	} else if last := c.query("last"); last == "0" && options.After == 0 {
		options.After, err = c.host.LastSeq(c.name) // read before the reply begins, so that no later event is missed
	} else if last != "" {
		options.Last = new(int(c.count("last", last)))
	}
	if err := cmp.Or(c.malformed, err, eventtext.CheckEventNames(options.Events)); err != nil {
		return options, err
	}
	// Try the options now, because an error can set the HTTP status only before the reply has begun.
	probe := spore.WatchOptions{After: options.After, Turn: options.Turn}
	if options.Follow && options.Turn == "last" {
		probe.Turn = "" // the turn may be about to begin
	}
	for _, err = range c.host.Watch(c.r.Context(), c.name, probe) {
		break
	}
	return options, err
}

func (c *call) events() error {
	sse := strings.Contains(c.r.Header.Get("Accept"), eventStream)
	options, err := c.watchOptions(sse)
	if err != nil {
		return err
	}
	out, contentType, opening := c.withWriteDeadline(c.w), jsonLines, ""
	if sse {
		contentType, opening = eventStream, "retry: 1000\n\n"
		if options.Last == nil {
			opening = fmt.Sprintf("id: %d\n", options.After) + opening // a place to resume from, even if no event comes
		}
	}
	c.w.Header().Set("X-Accel-Buffering", "no")
	begin(c.w, http.StatusOK, contentType)
	if out.push([]byte(opening)) != nil {
		return nil
	}
	options.CaughtUp = func() { _ = out.push(nil) } // a failure ends the request's context
	checked := time.Now()
	for e, err := range c.host.Watch(c.r.Context(), c.name, options) {
		if err == nil && time.Since(checked) > recheck {
			if checked, err = time.Now(), c.authenticate(); err == nil {
				err = c.authorise()
			}
		}
		if c.r.Context().Err() != nil {
			break
		}
		line, _ := json.Marshal(e)
		id := fmt.Sprintf("id: %d\n", e.Seq)
		if err != nil {
			line, id = streamFailure(err), ""
		}
		if sse {
			line = fmt.Appendf(nil, "%sdata: %s\n", id, line)
		}
		if _, gone := out.Write(append(line, '\n')); gone != nil || err != nil {
			break
		}
	}
	_ = out.push(nil) // the end of the reply gets a deadline of its own
	return nil
}

// streamFailure is the last item of a stream that has failed.
func streamFailure(err error) []byte {
	line, _ := json.Marshal(failureBody{fault.From(err, fault.Internal)})
	return line
}

func (c *call) turns() error {
	options := spore.LogOptions{Last: c.count("last", c.query("last")), Turn: c.query("turn")}
	if c.malformed != nil {
		return c.malformed
	}
	begun := false
	for turn, err := range c.host.Log(c.name, options) {
		line, _ := json.Marshal(turn)
		switch {
		case err != nil && !begun:
			return err
		case err != nil:
			line = streamFailure(err)
		case !begun:
			begun = true
			begin(c.w, http.StatusOK, jsonLines)
		}
		if _, gone := c.withWriteDeadline(c.w).Write(append(line, '\n')); gone != nil {
			break
		}
	}
	if !begun {
		begin(c.w, http.StatusOK, jsonLines)
	}
	return nil
}
