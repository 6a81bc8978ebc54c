// Package query runs SQL from a person or a model on a record.
//
// Each query gets its own helper process. That process opens the database read-only, gives up every other file, and has limits
// on its memory and CPU time.
package query

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/inspect/helper"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/rpc"

	driver "modernc.org/sqlite"

	codes "modernc.org/sqlite/lib"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/fault"
)

const listViews = `SELECT name AS view, (SELECT group_concat(c.name, ' ' ORDER BY cid) FROM pragma_table_info(s.name) AS c) AS columns
	FROM sqlite_schema AS s WHERE type = 'view' ORDER BY name`

// Session answers inspection.QueryJob, once.
type Session struct{ conn *sql.Conn }

// Open runs before the process is confined, so that the process needs no rights to files afterwards.
func (s *Session) Open(asked inspection.RecordQuery) (none rights.Kept, err error) {
	if s.conn, err = openReadOnly(asked.Path); err != nil {
		return none, fault.New(fault.DatabaseUnreadable, "cannot read %s: %w", asked.Path, err)
	}
	outOfTime := make(chan os.Signal, 1)
	signal.Notify(outOfTime, unix.SIGXCPU)
	go func() {
		<-outOfTime
		os.Exit(inspection.OutOfTime)
	}()
	seconds := uint64(asked.Time.Seconds())
	return none, helper.Limit(unix.RLIMIT_CPU, seconds, seconds+1)
}

// Print writes the rows to the request's file, and reports whether its reader took them all.
func (s *Session) Print(ctx context.Context, asked inspection.RecordQuery) (bool, error) {
	files := rpc.TakeFiles(ctx)
	defer rpc.CloseFiles(files)
	if len(files) != 1 {
		return false, fault.New(fault.Usage, "a query comes with one file, for its rows")
	}
	if asked.SQL == "" {
		asked.SQL, asked.Table = listViews, false
	}
	statement, err := soleStatement(asked.SQL)
	if err != nil {
		return false, err
	}
	rows, err := s.conn.QueryContext(context.Background(), statement)
	if err != nil {
		return false, explain(err)
	}
	defer rows.Close()
	out := bufio.NewWriterSize(files[0], 64<<10)
	if err = errors.Join(printer(asked.Query).print(rows, out), out.Flush()); errors.Is(err, unix.EPIPE) {
		return false, nil
	}
	return true, err
}

// openReadOnly returns a connection that already holds every file that it will need.
func openReadOnly(path string) (*sql.Conn, error) {
	source := url.URL{Scheme: "file", Path: path,
		RawQuery: "mode=ro&_defensive=1&_dqs=0&_pragma=busy_timeout(30000)&_pragma=temp_store(MEMORY)&_pragma=query_only(1)"}
	pool, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	_, firstRead := conn.ExecContext(context.Background(), "SELECT count(*) FROM sqlite_schema")
	_, length := driver.Limit(conn, codes.SQLITE_LIMIT_LENGTH, int(inspection.MaxQueryValue))
	_, attached := driver.Limit(conn, codes.SQLITE_LIMIT_ATTACHED, 0)
	return conn, errors.Join(firstRead, length, attached, conn.Raw(func(raw any) error {
		return raw.(driver.AuthorizerRegisterer).RegisterAuthorizer(onlyReads)
	}))
}

func onlyReads(action driver.AuthorizerActionCode, name, argument, _, _ string) driver.AuthorizerReturnCode {
	switch action {
	case driver.AuthSelect, driver.AuthRead, driver.AuthFunction, driver.AuthRecursive:
		return driver.AuthorizerOK
	case driver.AuthPragma:
		switch strings.ToLower(name) {
		case "table_info", "table_xinfo", "table_list", "index_list", "index_info", "integrity_check", "quick_check":
			return driver.AuthorizerOK
		case "user_version", "data_version", "journal_mode", "page_count", "page_size", "freelist_count":
			if argument == "" {
				return driver.AuthorizerOK
			}
		}
	}
	return driver.AuthorizerDeny
}

func explain(err error) error {
	failure, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return fault.New(fault.BadQuery, "%w", err)
	}
	code, message := failure.Code()&0xff, strings.TrimSuffix(strings.TrimPrefix(err.Error(), "SQL logic error: "), " (1)")
	switch {
	case code == codes.SQLITE_AUTH || code == codes.SQLITE_READONLY || strings.HasSuffix(message, "because it is a view"):
		return fault.New(fault.Denied, "the record is read-only").Hint("use SELECT; statements that write, ATTACH, VACUUM and most pragmas are refused")
	case code == codes.SQLITE_NOMEM || code == codes.SQLITE_TOOBIG:
		return fault.New(fault.TooLarge, "%w", err)
	case code == codes.SQLITE_CORRUPT || code == codes.SQLITE_IOERR:
		return fault.New(fault.DatabaseUnreadable, "cannot read the record: %w", err)
	case strings.HasPrefix(message, "no such "):
		return fault.New(fault.BadQuery, "%.300s", message).Hint("give no query to list the views and their columns")
	}
	// The token at fault is often one that cannot be seen, such as a no-break space.
	visible := strconv.Quote(plain.Head(message, 300))
	return fault.New(fault.BadQuery, "%s", strings.ReplaceAll(visible[1:len(visible)-1], `\"`, `"`)).Hint("write one SELECT, in SQLite's dialect")
}
