// Package xlsx lets package dataset read Excel workbooks. Import it for its effect:
//
//	import _ "github.com/mercer/mercer/dataset/xlsx"
package xlsx

import (
	"archive/zip"
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/format"
	"github.com/mercer/mercer/dataset/internal/format/delimited"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/host"
	"github.com/mercer/mercer/setting"
	"github.com/xuri/excelize/v2"
)

func init() { format.ReadWorkbook = read }

const (
	secondsOfDay = 24 * 60 * 60
	// A workbook counts days from one of these, in seconds since 1970.
	epoch1900, epoch1904 = -25569 * secondsOfDay, -24107 * secondsOfDay
	// The library holds a sheet in about this many times the size of its XML.
	growth, mostXML = 20, 1 << 30
)

// A sheet holds the stored values, and not the rounded ones that are shown.
type sheet struct {
	book   *excelize.File
	name   string
	rows   [][]string
	epoch  float64
	styles map[int]string // the number format of each
}

func read(in *format.Input) error {
	book, err := open(in)
	if err != nil {
		return err
	}
	defer func() { _ = book.Close() }()
	s := &sheet{book: book, epoch: epoch1900, styles: map[int]string{}}
	if properties, err := book.GetWorkbookProps(); err == nil && properties.Date1904 != nil && *properties.Date1904 {
		s.epoch = epoch1904
	}
	if err := s.choose(in); err != nil {
		return err
	}
	grid := delimited.Grid{Format: "sheet " + phrase.Quote(s.name), Source: frame.Source{Tick: secondsOfDay, Epoch: s.epoch}, Rows: len(s.rows), Row: s.row}
	for _, row := range s.rows {
		grid.Width = max(grid.Width, len(row))
	}
	return delimited.ReadGrid(in.Request, grid)
}

// open checks the sizes that the archive declares, before anything is unpacked.
func open(in *format.Input) (*excelize.File, error) {
	content, err := in.Section()
	if err = cmp.Or(err, in.Refuse("a workbook", option.Separator, option.Encoding)); err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return nil, errors.Wrapf(err, "%s: the workbook or archive is damaged or cut short", in.Path)
	}
	size := 0.0
	for _, part := range archive.File {
		size += float64(part.UncompressedSize64)
	}
	switch need := growth * size; {
	case !slices.ContainsFunc(archive.File, func(part *zip.File) bool { return strings.EqualFold(path.Base(part.Name), "workbook.xml") }):
		return nil, errors.Errorf("%s: this is an archive, or a workbook that is not xlsx: unpack it, or save the table as xlsx or CSV", in.Path)
	case size > mostXML:
		return nil, errors.Errorf("%s: unpacked, the workbook is above the limit of 1 GiB: save the table as CSV", in.Path)
	case need > float64(in.Memory):
		return nil, setting.Errorf("%s: reading the workbook needs %s %s or more: CSV takes less", in.Path, option.Memory, host.GiB(need))
	}
	// With this limit the library unpacks nothing into temporary files.
	book, err := excelize.OpenReader(content, excelize.Options{RawCellValue: true, UnzipSizeLimit: mostXML, UnzipXMLSizeLimit: mostXML})
	return book, errors.Wrapf(err, "%s: the workbook is damaged", in.Path)
}

func (s *sheet) choose(in *format.Input) (err error) {
	names := s.book.GetSheetList()
	candidates := lists.Filter(names, func(name string) bool {
		visible, _ := s.book.GetSheetVisible(name)
		return in.Sheet == "" && visible || strings.EqualFold(name, in.Sheet)
	})
	if candidates == nil && in.Sheet != "" {
		return setting.Errorf("%s: %s %s is none of the workbook's: %s", in.Path, option.Sheet, phrase.Quote(in.Sheet), phrase.QuoteList(names))
	}
	for ; len(s.rows) == 0 && len(candidates) > 0 && err == nil; candidates = candidates[1:] {
		s.name = candidates[0]
		s.rows, err = s.book.GetRows(s.name, excelize.Options{RawCellValue: true})
	}
	if len(candidates) > 0 {
		in.Warn("%s: read the sheet %s, and not %s: %s names another", in.Path, phrase.Quote(s.name), phrase.QuoteList(candidates), option.Sheet)
	}
	return errors.Wrapf(err, "%s: the workbook is damaged", in.Path)
}

func (s *sheet) row(index int) ([]cell.Value, error) {
	values := make([]cell.Value, len(s.rows[index]))
	for i, stored := range s.rows[index] {
		if stored == "" {
			continue
		}
		values[i] = cell.Value{Text: stored, Type: cell.Text}
		number, err := strconv.ParseFloat(stored, 64)
		if err != nil {
			continue
		}
		place, _ := excelize.CoordinatesToCellName(i+1, index+1) // the sheet has it
		kind, kindErr := s.book.GetCellType(s.name, place)
		style, styleErr := s.book.GetCellStyle(s.name, place)
		switch err := cmp.Or(kindErr, styleErr); {
		case err != nil:
			return nil, errors.Wrapf(err, "the workbook is damaged at %s", place)
		case kind == excelize.CellTypeBool:
			values[i] = cell.OfBool(number != 0)
		case kind == excelize.CellTypeUnset || kind == excelize.CellTypeNumber:
			values[i] = s.number(number, s.formatOf(style))
		}
	}
	return values, nil
}
