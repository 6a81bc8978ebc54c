// Package sqlarg is a query as `spore sql` and $SPORE_SQL take it. It does not link SQLite.
package sqlarg

import (
	"os"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
)

// Method runs a query. A command calls it on the runner's socket. It takes a Query, and the write end of a pipe for the rows.
const Method = "sql"

const maxSize = 128 * units.KB

// Query is one statement. With none, the views and their columns are the result.
type Query struct {
	SQL string `json:"sql,omitempty"`
	// JSON gives one object a row, in place of tab-separated values.
	JSON bool `json:"json,omitempty"`
	// Header puts the names of the columns before tab-separated values.
	Header bool `json:"header,omitempty"`
}

// Text is the statement that an argument stands for: itself, or stdin for "-".
func Text(argument string) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	data, err := textfile.ReadAll("the query on stdin", os.Stdin, maxSize)
	if err != nil {
		return "", err
	}
	text, err := textfile.Text(fault.Usage, "stdin", data)
	if err == nil && len(data) == 0 {
		err = fault.New(fault.Usage, "there is no query on stdin").Hint("leave out the - to list the views")
	}
	return text, err
}
