package dataset

import (
	"database/sql"

	"github.com/mercer/mercer/dataset/internal/format"
	"github.com/mercer/mercer/dataset/internal/frame"
)

// queryName stands for a file's name in messages.
const queryName = "query"

// ReadRows is [Read] for the result of a query, with the types that its columns declare. The caller closes the rows.
func ReadRows(rows *sql.Rows, opts Options) (*Set, Summary, error) {
	return newReader(queryName, opts).readWhole(querying(rows))
}

// ReadRows is [Schema.Read] for the result of a query.
func (sc *Schema) ReadRows(rows *sql.Rows, opts Options) (*Set, Summary, error) {
	return sc.newReader(queryName, opts).readWhole(querying(rows))
}

// ReadRowChunks is [Schema.ReadChunks] for the result of a query.
func (sc *Schema) ReadRowChunks(rows *sql.Rows, opts Options, use func(Chunk) error) (Summary, error) {
	return sc.readChunks(queryName, opts, querying(rows), use)
}

func querying(rows *sql.Rows) loader {
	return func(req *frame.Request) error { return format.ReadRows(req, rows) }
}
