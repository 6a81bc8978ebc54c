package main

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/sqlarg"
)

func init() {
	programs["sql"] = program{"Query this spore's record. With no query, list its views and their columns.", &sqlProgram{}}
}

type sqlProgram struct {
	Query  string `arg:"" optional:"" help:"One SELECT, or - to read it from stdin."`
	JSON   bool   `name:"json" help:"Print one object a row, in place of tab-separated values."`
	Header bool   `help:"Begin with the names of the columns."`
}

func (p *sqlProgram) Run() error {
	statement, err := sqlarg.Text(p.Query)
	if err != nil {
		return err
	}
	runner, err := door.Dial(nil)
	if err != nil {
		return err
	}
	defer runner.Close()
	rows, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	wait, err := runner.Start(sqlarg.Method, sqlarg.Query{SQL: statement, JSON: p.JSON, Header: p.Header}, theirs)
	if err = cmp.Or(err, theirs.Close()); err != nil {
		return err
	}
	if _, err := io.Copy(os.Stdout, rows); err != nil {
		return err
	}
	return wait(context.Background(), nil)
}
