package query

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"runtime/debug"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/sqlite"
)

const listViews = `SELECT name AS view, (SELECT group_concat(c.name, ' ' ORDER BY cid) FROM pragma_table_info(s.name) AS c) AS columns
	FROM sqlite_schema AS s WHERE type = 'view' ORDER BY name`

// Serve is the query's own process, which is fit for nothing else afterwards. It reports whether the
// query succeeded; if not, it has written the failure for Run to read.
func Serve(input io.Reader, rows, complaints io.Writer) bool {
	var job Job
	err := json.NewDecoder(input).Decode(&job)
	if err == nil {
		err = job.serve(rows)
	}
	if err != nil {
		_ = json.NewEncoder(complaints).Encode(fault.From(err, fault.Internal))
	}
	return err == nil
}

func (job Job) serve(to io.Writer) error {
	if job.SQL == "" {
		job.SQL, job.Table = listViews, false
	}
	statement, err := soleStatement(job.SQL)
	if err != nil {
		return err
	}
	conn, err := openReadOnly(string(job.Path))
	if err != nil {
		return fault.New(sqlite.Unreadable, "cannot read %s: %w", job.Path, err)
	}
	if err := job.confine(); err != nil {
		return err
	}
	rows, err := conn.QueryContext(context.Background(), statement)
	if err != nil {
		return explain(err)
	}
	defer rows.Close()
	out := bufio.NewWriterSize(to, 64<<10)
	return errors.Join(job.print(rows, out), out.Flush())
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
	_, length := driver.Limit(conn, codes.SQLITE_LIMIT_LENGTH, int(maxValue))
	_, attached := driver.Limit(conn, codes.SQLITE_LIMIT_ATTACHED, 0)
	return conn, errors.Join(firstRead, length, attached, conn.Raw(func(raw any) error {
		return raw.(driver.AuthorizerRegisterer).RegisterAuthorizer(onlyReads)
	}))
}

func (job Job) confine() error {
	if err := rights.KeepOnly(); err != nil && (!job.Trusted || !fault.Is(err, rights.NoLandlock)) {
		return err
	}
	debug.SetMemoryLimit(maxMemory / 2)
	for resource, most := range map[int]uint64{unix.RLIMIT_DATA: uint64(maxMemory), unix.RLIMIT_CPU: uint64(job.Time.Seconds()), unix.RLIMIT_CORE: 0} {
		var limit unix.Rlimit
		_ = unix.Getrlimit(resource, &limit)
		most = min(most, limit.Max)
		if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: most, Max: most}); err != nil {
			return err
		}
	}
	return nil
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
		return fault.New(Bad, "%w", err)
	}
	code, message := failure.Code()&0xff, strings.TrimSuffix(strings.TrimPrefix(err.Error(), "SQL logic error: "), " (1)")
	switch {
	case code == codes.SQLITE_AUTH || code == codes.SQLITE_READONLY || strings.HasSuffix(message, "because it is a view"):
		return fault.New(fault.Denied, "the record is read-only").Hint("use SELECT; statements that write, ATTACH, VACUUM and most pragmas are refused")
	case code == codes.SQLITE_NOMEM || code == codes.SQLITE_TOOBIG:
		return outOfMemory()
	case code == codes.SQLITE_CORRUPT || code == codes.SQLITE_IOERR:
		return fault.New(sqlite.Unreadable, "cannot read the record: %w", err)
	case strings.HasPrefix(message, "no such "):
		return fault.New(Bad, "%.300s", message).Hint("give no query to list the views and their columns")
	}
	// The token at fault is often one that cannot be seen, such as a no-break space.
	visible := strconv.Quote(plain.Head(message, 300))
	return fault.New(Bad, "%s", strings.ReplaceAll(visible[1:len(visible)-1], `\"`, `"`)).Hint("write one SELECT, in SQLite's dialect")
}
