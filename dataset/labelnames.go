package dataset

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/literal"
)

// A pictureIndex finds a picture by any end of its path, with or without its extension. A name that several share has −1.
type pictureIndex map[string]int

var pictureColumn = regexp.MustCompile(`(?i)file|image|img|picture|photo|path|name|id$`)

// endsOf returns a path without none, one and more of its folders.
func endsOf(name string) (ends []string) {
	for name, more := literal.Folded(strings.ReplaceAll(name, `\`, "/")), true; more; _, name, more = strings.Cut(name, "/") {
		ends = append(ends, name)
	}
	return ends
}

func indexPictures(files []string) pictureIndex {
	index := pictureIndex{}
	for i, file := range files {
		for _, end := range slices.Concat(endsOf(file), endsOf(strings.TrimSuffix(file, filepath.Ext(file)))) {
			if earlier, taken := index[end]; taken && earlier != i {
				index[end] = -1
			} else {
				index[end] = i
			}
		}
	}
	return index
}

// find takes the longest end of a name that a picture has. It also returns how many folders that drops.
func (p pictureIndex) find(name string) (picture, dropped int, ok bool) {
	for dropped, end := range endsOf(name) {
		if picture, ok = p[end]; ok {
			return picture, dropped, true
		}
	}
	return 0, 0, false
}

// keyColumn returns the column that names the most pictures, or −1.
func (p pictureIndex) keyColumn(req *frame.Request, columns []frame.Column) (key int, names []string) {
	key, most := -1, 0
	for j, col := range columns {
		c, found := infer.Unparsed(req, &col, nil), map[string]bool{}
		spellings := lists.Map(dense.Indices(len(c.Values)), c.Spelling)
		for _, name := range spellings {
			if _, _, ok := p.find(name); ok {
				found[name] = true
			}
		}
		score := len(found) * (2 - min(1, col.IndexLevels))
		if c.Parse().MostlyNumeric() { // an index or a label can look like the names of numbered pictures
			score = (score + 3) / 4
		}
		if score *= 2; pictureColumn.MatchString(col.Name) {
			score += score / 2
		}
		if score > most {
			key, names, most = j, spellings, score
		}
	}
	return key, names
}

// labelsByName is labelsByRow for pictures, whose file of labels has a column of their names. It puts the rows in the pictures' order.
func (r *reader) labelsByName(data *frame.Frame, parse labelParser) (*frame.Frame, []frame.Column, error) {
	index := indexPictures(data.Files)
	labels, warnings, err := parse(frame.HeaderNo)
	if err != nil {
		return nil, nil, err
	}
	key, names := index.keyColumn(&r.Request, labels.Columns)
	if key >= 0 {
		if _, _, ok := index.find(names[0]); !ok {
			if labels, warnings, err = parse(frame.HeaderYes); err != nil {
				return nil, nil, err
			}
			key, names = index.keyColumn(&r.Request, labels.Columns)
		}
	}
	if r.Adopt(warnings); key < 0 || len(labels.Columns) < 2 {
		return nil, nil, errors.Errorf("%s: labels are matched to pictures by name, so it needs a column of names such as %s, and one of labels",
			r.opts.LabelFile, phrase.Quote(filepath.Base(data.Files[0])))
	}
	columns := lists.Map(labels.Columns, func(col frame.Column) *infer.Cells { return infer.Unparsed(&r.Request, &col, nil) })
	if columns[key].Parse().MostlyNumeric() {
		r.Warn("%s is taken for the pictures' names", columns[key].Subject())
	}
	rows, err := r.rowsOfPictures(index, len(data.Files), names, columns, key)
	source := *labels.Columns[0].Source
	source.Files, source.Totals = data.Files, nil
	for j, c := range columns {
		var packed frame.Packed
		for _, row := range rows {
			if row < 0 {
				packed.AddTyped(cell.Value{})
			} else {
				packed.AddTyped(cell.Value{Text: c.Spelling(row), Type: c.Type(row)})
			}
		}
		labels.Columns[j] = packed.Column(c.Name, &source)
	}
	candidates := slices.Delete(slices.Clone(labels.Columns), key, key+1)
	return labels, candidates[min(len(candidates)-1, columns[0].IndexLevels, key):], err
}

// rowsOfPictures returns each picture's row of the labels, or −1. Of several rows, that with more of its path wins.
func (r *reader) rowsOfPictures(index pictureIndex, count int, names []string, columns []*infer.Cells, key int) ([]int, error) {
	rows, drops := slices.Repeat([]int{-1}, count), make([]int, count)
	var absent []string
	for row, name := range names {
		picture, dropped, ok := index.find(name)
		differs := func(c *infer.Cells) bool {
			return c != columns[key] && c.IndexLevels == 0 && c.Spelling(row) != c.Spelling(rows[picture])
		}
		switch {
		case !ok:
			absent = append(absent, name)
		case picture < 0:
			return nil, columns[key].ErrorAt(row, "but several pictures have that name: write its folder and its extension too")
		case rows[picture] < 0 || dropped < drops[picture]:
			rows[picture], drops[picture] = row, dropped
		case dropped == drops[picture] && slices.ContainsFunc(columns, differs):
			return nil, columns[key].ErrorAt(row, "which has another label at %s", columns[key].Position(rows[picture]))
		}
	}
	if absent != nil {
		r.Warn("%s: %s has no picture for %s: %s", r.opts.LabelFile, r.Path, phrase.Count(len(absent), "name"), phrase.QuoteList(absent))
	}
	return rows, nil
}
