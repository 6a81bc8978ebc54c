package sqlite

import (
	"context"
	"database/sql"
	"iter"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
)

// Tx is a transaction. Queries are prepared once for each DB, so their text should be constant.
type Tx struct {
	db  *DB
	err error
}

// Fail rolls the transaction back with err, unless that is nil or it has already failed.
func (tx *Tx) Fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Failed reports whether the transaction will be rolled back.
func (tx *Tx) Failed() bool { return tx.err != nil }

// Check reads every page, and fails the transaction if one is damaged.
func (tx *Tx) Check() {
	var verdict string
	if tx.Row("PRAGMA quick_check(1)").Scan(&verdict) && verdict != "ok" {
		tx.Fail(fault.New(fault.DatabaseUnreadable, "%s is damaged: %s", tx.db.path, plain.Line(verdict, 200)))
	}
}

func (tx *Tx) prepare(query string) *sql.Stmt {
	if tx.err != nil {
		return nil
	}
	statement, known := tx.db.statements[query]
	if !known {
		if statement, tx.err = tx.db.conn.PrepareContext(context.Background(), query); tx.err != nil {
			return nil
		}
		tx.db.statements[query] = statement
	}
	return statement
}

// Result is what a statement changed.
type Result struct{ ID, Rows int64 }

// Exec runs one statement.
func (tx *Tx) Exec(query string, args ...any) Result {
	statement := tx.prepare(query)
	if statement == nil {
		return Result{}
	}
	outcome, err := statement.Exec(args...)
	if tx.err = err; err != nil {
		return Result{}
	}
	id, _ := outcome.LastInsertId()
	rows, _ := outcome.RowsAffected()
	return Result{id, rows}
}

// Script runs statements that are not worth preparing.
func (tx *Tx) Script(script string) {
	if tx.err == nil {
		_, tx.err = tx.db.conn.ExecContext(context.Background(), script)
	}
}

// Row is one row of a result.
type Row struct {
	tx   *Tx
	rows *sql.Rows
	last bool
}

// Scan copies the row's columns out, and reports whether there was a row.
func (r Row) Scan(targets ...any) bool {
	if r.rows == nil {
		return false
	}
	if r.last {
		defer r.rows.Close()
	}
	r.tx.Fail(r.rows.Scan(targets...))
	return r.tx.err == nil
}

// Row returns a query's first row, which the caller must Scan.
func (tx *Tx) Row(query string, args ...any) Row {
	rows := tx.query(query, args)
	if rows == nil {
		return Row{}
	}
	if !rows.Next() {
		tx.Fail(rows.Err())
		return Row{}
	}
	return Row{tx, rows, true}
}

// Rows ranges over a query's result.
func (tx *Tx) Rows(query string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		rows := tx.query(query, args)
		if rows == nil {
			return
		}
		defer rows.Close()
		for tx.err == nil && rows.Next() {
			if !yield(Row{tx, rows, false}) {
				return
			}
		}
		tx.Fail(rows.Err())
	}
}

func (tx *Tx) query(query string, args []any) *sql.Rows {
	statement := tx.prepare(query)
	if statement == nil {
		return nil
	}
	rows, err := statement.Query(args...)
	tx.Fail(err)
	return rows
}
