// Package postgres keeps the ledger that machines share in PostgreSQL. Only spore-broker links it.
//
// Each exchange is one statement on a connection of its own. So a machine holds no connection between
// exchanges, and far more machines can share a server than its max_connections.
package postgres

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"path/filepath"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/ledger"
)

//go:embed schema.sql
var schema string

const undefinedTable, undefinedFunction = "42P01", "42883"

// Database is a ledger.Upstream.
type Database struct {
	config *pgconn.Config
	// broken is why the address cannot be used. Each call returns it, as it would if the database were down.
	broken error
}

// At reads the files that an address names, such as sslrootcert, so a process calls it before it confines itself.
func At(address, password string) *Database {
	config, err := pgconn.ParseConfig(address)
	if err == nil && password != "" {
		config.Password = password
	}
	return &Database{config, err}
}

// Sockets lists the directories of the Unix sockets that the address names.
func (d *Database) Sockets() (dirs []string) {
	if d.broken != nil {
		return nil
	}
	for _, server := range append([]*pgconn.FallbackConfig{{Host: d.config.Host}}, d.config.Fallbacks...) {
		if filepath.IsAbs(server.Host) {
			dirs = append(dirs, server.Host)
		}
	}
	return dirs
}

// Exchange implements ledger.Upstream.
func (d *Database) Exchange(ctx context.Context, machine string, serial int64, reports []ledger.Report) (grants []ledger.Grant, err error) {
	text, err := json.Marshal(reports)
	if err == nil {
		err = d.ask(ctx, &grants, "SELECT spore_exchange_1($1, $2, $3)", []byte(machine), strconv.AppendInt(nil, serial, 10), text)
	}
	return grants, err
}

// Scopes implements ledger.Upstream.
func (d *Database) Scopes(ctx context.Context, prefix string) (scopes []string, err error) {
	err = d.ask(ctx, &scopes, "SELECT coalesce(json_agg(DISTINCT scope), '[]') FROM spore_lease WHERE starts_with(scope, $1)", []byte(prefix))
	return scopes, err
}

// ask runs a query that gives one JSON value. It sets up a database that is new.
func (d *Database) ask(ctx context.Context, answer any, query string, args ...[]byte) error {
	if d.broken != nil {
		return d.broken
	}
	conn, err := pgconn.ConnectConfig(ctx, d.config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	result := conn.ExecParams(ctx, query, args, nil, nil, nil).Read()
	if failure, ok := errors.AsType[*pgconn.PgError](result.Err); ok && (failure.Code == undefinedTable || failure.Code == undefinedFunction) {
		if err := conn.Exec(ctx, schema).Close(); err != nil {
			return err
		}
		result = conn.ExecParams(ctx, query, args, nil, nil, nil).Read()
	}
	if result.Err != nil {
		return result.Err
	}
	if len(result.Rows) != 1 || len(result.Rows[0]) != 1 {
		return fault.New(fault.Internal, "the database gave %d rows in place of one", len(result.Rows))
	}
	return json.Unmarshal(result.Rows[0][0], answer)
}
