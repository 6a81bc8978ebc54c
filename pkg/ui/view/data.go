package view

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// These limits keep a response cheap, however large the record is.
const (
	rowsInList    = 50
	entriesInPage = 80
	maxInnerSteps = 100
	maxChanges    = 200
	maxText       = 50_000
	maxDiff       = 200_000
	// maxWait is also how soon the page learns of changes that cause no event: a new spore, or a runner's death.
	maxWait = 10 * time.Second
)

// query is a request's parameters. err is set if one of them is malformed.
type query struct {
	url.Values
	err error
}

// number reads a numeric parameter. It is zero if the parameter is missing.
func (q *query) number(key string) int64 {
	n, err := strconv.ParseUint(cmp.Or(q.Get(key), "0"), 10, 62)
	if err != nil {
		q.err = fault.New(fault.Usage, "%s is not a whole number", key)
	}
	return int64(n)
}

// data answers the page's requests.
type data struct {
	host *spore.Host
	// launcher is read-only.
	launcher *rpc.Conn
}

func (d data) find(name string) (workspace.Workspace, error) {
	ws, err := workspace.Find(d.host.Config.Home, name)
	return ws, cmp.Or(workspace.CheckName(name), err)
}

// read runs body on one snapshot of a spore's record.
func (d data) read(name string, body func(record.Tx)) error {
	ws, err := d.find(name)
	if err != nil {
		return err
	}
	rec, err := record.Open(ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	return rec.Read(body)
}

// wait returns the stamp of the home's bell file, which changes with every event. Given a "stamp", it first waits until the
// stamp differs, for up to maxWait.
func (d data) wait(ctx context.Context, q *query) (any, error) {
	home, err := bell.Open(workspace.HomeBell(d.host.Config.Home))
	if err != nil {
		return nil, err
	}
	defer home.Close()
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if q.Has("stamp") {
		if err := home.Wait(ctx, bell.Stamp(q.number("stamp"))); err != nil && ctx.Err() == nil {
			return nil, err
		}
	}
	return home.Stamp(), nil
}
