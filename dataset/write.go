package dataset

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/literal"
)

// WriteCSV writes the header, unless it is empty, and the rows as CSV that is safe to open in a spreadsheet:
// text that would run as a formula, such as =1+1, gets a leading apostrophe. Numbers such as -1 and +1 are left alone.
func WriteCSV(w io.Writer, header []string, rows [][]string) error {
	if len(header) > 0 {
		rows = append([][]string{header}, rows...)
	}
	writer := csv.NewWriter(w)
	var cells []string
	for _, row := range rows {
		cells = cells[:0]
		for _, text := range row {
			if isFormula(text) {
				text = "'" + text
			}
			cells = append(cells, text)
		}
		if err := writer.Write(cells); err != nil {
			return errors.Wrap(err, "dataset: writing CSV")
		}
	}
	writer.Flush()
	return errors.Wrap(writer.Error(), "dataset: writing CSV")
}

// NewCSVWriter returns a writer that writes as [WriteCSV] does.
func NewCSVWriter(w io.Writer, header []string) cell.Writer { return &csvWriter{w, header} }

type csvWriter struct {
	w      io.Writer
	header []string // until it is written
}

func (c *csvWriter) Write(rows [][]cell.Value) error {
	texts := func(row []cell.Value) []string { return lists.Map(row, func(v cell.Value) string { return v.Text }) }
	header := c.header
	c.header = nil
	return WriteCSV(c.w, header, lists.Map(rows, texts))
}

func (c *csvWriter) Close() error { return c.Write(nil) }

// NewJSONLinesWriter returns a writer of one object for each row. Numbers and booleans keep their types, and all else is a string.
func NewJSONLinesWriter(w io.Writer, header []string) cell.Writer {
	return jsonWriter{w, lists.Map(header, quoteJSON)}
}

type jsonWriter struct {
	w    io.Writer
	keys []string
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

func (j jsonWriter) Write(rows [][]cell.Value) error {
	var lines bytes.Buffer
	for _, row := range rows {
		if len(row) != len(j.keys) {
			return errors.Errorf("dataset: a row has %d cells, but the header has %d", len(row), len(j.keys))
		}
		fields := make([]string, len(row))
		for i, v := range row {
			switch {
			case v.Type == cell.Null, v.Type.IsNumber() && !json.Valid([]byte(v.Text)): // JSON has no infinity
				v.Text = "null"
			case v.Type == cell.Boolean:
				v.Text = strings.ToLower(v.Text)
			case !v.Type.IsNumber():
				v.Text = quoteJSON(v.Text)
			}
			fields[i] = j.keys[i] + ":" + v.Text
		}
		lines.WriteString("{" + strings.Join(fields, ",") + "}\n")
	}
	_, err := lines.WriteTo(j.w)
	return errors.Wrap(err, "dataset: writing JSON Lines")
}

func (jsonWriter) Close() error { return nil }

func isFormula(text string) bool {
	text = strings.TrimLeftFunc(text, literal.IsPadding)
	switch {
	case text == "":
		return false
	case text[0] == '+' || text[0] == '-':
		return len(text) > 1 && !isFinite(literal.ParseNumber(text).Likeliest())
	}
	return text[0] == '=' || text[0] == '@'
}
