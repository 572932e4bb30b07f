package dataset

import (
	"encoding/csv"
	"io"
	"strings"

	"github.com/pkg/errors"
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
		for _, cell := range row {
			if isFormula(cell) {
				cell = "'" + cell
			}
			cells = append(cells, cell)
		}
		if err := writer.Write(cells); err != nil {
			return errors.Wrap(err, "dataset: writing CSV")
		}
	}
	writer.Flush()
	return errors.Wrap(writer.Error(), "dataset: writing CSV")
}

func isFormula(cell string) bool {
	cell = strings.TrimLeftFunc(cell, literal.IsPadding)
	switch {
	case cell == "":
		return false
	case cell[0] == '+' || cell[0] == '-':
		return len(cell) > 1 && !isFinite(literal.ParseNumber(cell).Likeliest())
	}
	return cell[0] == '=' || cell[0] == '@'
}
