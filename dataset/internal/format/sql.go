package format

import (
	"database/sql"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/internal/literal"
)

var sqlNumber = regexp.MustCompile(`^(UNSIGNED )?(DECIMAL|NUMERIC|NUMBER|(TINY|SMALL|MEDIUM|BIG)?INT(EGER|\d)?|FLOAT|DOUBLE|REAL)`)

// ReadRows reads the result of a query to its end.
func ReadRows(req *frame.Request, rows *sql.Rows) error {
	if err := req.Refuse("the rows of a query", append(option.ForLayout, option.Sheet)...); err != nil {
		return err
	}
	columns, err := rows.ColumnTypes()
	if err != nil {
		return errors.Wrap(err, req.Path)
	}
	table, row := &frame.Table{Request: req, Format: "SQL"}, make([]cell.Value, len(columns))
	scanners := make([]any, len(columns))
	for i, column := range columns {
		scanners[i] = scanner{&row[i], strings.ToUpper(column.DatabaseTypeName())}
		if err := table.Insert(i, column.Name()); err != nil {
			return err
		}
	}
	for rows.Next() {
		if err := rows.Scan(scanners...); err != nil {
			return errors.Wrap(err, req.Path)
		}
		if err := table.Add(0, row); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return errors.Wrap(err, req.Path)
	}
	return table.Close()
}

// A scanner goes by a column's declared type too, since drivers give decimals as bytes, and booleans as integers.
type scanner struct {
	into     *cell.Value
	declared string
}

// Scan implements [sql.Scanner].
func (s scanner) Scan(value any) error {
	if raw, ok := value.([]byte); ok {
		value = cell.OfBytes(raw).Text
	}
	v, err := cell.Of(reflect.ValueOf(value))
	switch at, isTime := value.(time.Time); {
	case isTime && at.Year() == 0: // a time of day
		v = cell.Value{Text: at.Format(time.TimeOnly + ".999999999"), Type: cell.Duration}
	case isTime && s.declared == "DATE" && at.Hour()+at.Minute()+at.Second() == 0:
		v = cell.OfTime(at, cell.Date)
	case strings.HasPrefix(s.declared, "BOOL") && literal.Truth(v.Text) >= 0:
		v = cell.OfBool(literal.Truth(v.Text) == 1)
	case v.Type == cell.Text && sqlNumber.MatchString(s.declared) && json.Valid([]byte(v.Text)) && literal.IsNumber(v.Text):
		v = cell.OfNumber(v.Text)
	}
	*s.into = v
	return err
}
