package main

import (
	"bytes"
	"cmp"
	"fmt"
	"image/png"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/report"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/setting"
	"github.com/spf13/cobra"
	"gorgonia.org/tensor"
)

// A rowExplanation is what explain prints of one row.
type rowExplanation struct {
	model.Explanation
	Class   string       `json:"class,omitempty"` // that is predicted
	Similar []similarRow `json:"similar"`

	row        int
	labelNames []string
}

type similarRow struct {
	Row        int       `json:"row"` // from 1
	Similarity float64   `json:"similarity"`
	Class      string    `json:"class,omitempty"`
	Targets    []float64 `json:"targets,omitempty"`
}

func (e *explainer) explainRow(cmd *cobra.Command, m *model.Model, path string, format dataset.Options) (explanation, error) {
	if e.out.path != "" && len(m.Schema().RowShape) != 3 {
		return nil, errors.New("--out draws a picture, so it does not apply to a table")
	}
	data, err := read(cmd, m.Schema(), path, format)
	if err != nil {
		return nil, err
	}
	if e.row < 1 || e.row > data.Len() {
		return nil, errors.Errorf("--row is %d, but %s has rows 1 to %d", e.row, dataName(path), data.Len())
	}
	x, among, itself := dense.Rows(data.X, e.row-1, e.row), data, e.row-1
	if e.among != "" {
		format.LabelFile, itself = "", -1 // those labels are DATA's
		if among, err = read(cmd, m.Schema(), e.among, format); err != nil {
			return nil, err
		}
	}
	if m.Spec().Background == nil {
		cmd.PrintErrf("note: the model has no background of its own, so one is made from %s\n", dataName(cmp.Or(e.among, path)))
		if m, err = m.WithBackground(among); err != nil {
			return nil, setting.Errorf("%v: name a larger file with --among", err)
		}
	}
	found := rowExplanation{row: e.row, labelNames: m.Schema().LabelNames()}
	ctx, done := withBar(cmd, "explaining")
	all, err := m.ExplainFor(ctx, x, e.output)
	done()
	if err != nil {
		return nil, err
	}
	predictions, err := m.Predict(ctx, x)
	if err != nil {
		return nil, err
	}
	found.Explanation, found.Class = all[0], predictions[0].Class
	if found.Similar, err = similarRows(cmd, m, x, among, itself); err != nil || e.out.path == "" {
		return found, err
	}
	var picture bytes.Buffer
	if err := png.Encode(&picture, report.Highlight(x, m.Schema().RowShape, found.Reasons)); err != nil {
		return nil, errors.WithStack(err)
	}
	return found, e.out.write(cmd, picture.Bytes())
}

// similarRows is empty for a model that has no measure of that.
func similarRows(cmd *cobra.Command, m *model.Model, x *tensor.Dense, among *dataset.Set, itself int) ([]similarRow, error) {
	const listed = 10
	matches, err := m.Similar(cmd.Context(), x, among.X, listed+1)
	if errors.Is(err, model.ErrNoKernel) {
		cmd.PrintErrf("note: no similar rows are listed, since %v\n", model.ErrNoKernel)
		err = nil
	}
	rows := []similarRow{}
	matches = slices.DeleteFunc(matches, func(match model.Match) bool { return match.Index == itself })
	for _, match := range matches[:min(listed, len(matches))] {
		row := similarRow{Row: match.Index + 1, Similarity: match.Similarity}
		if among.Labels != nil {
			row.Class = among.Classes[among.Labels[match.Index]]
		} else if among.Targets != nil {
			row.Targets = dense.Float64s(dense.Rows(among.Targets, match.Index, match.Index+1))
		}
		rows = append(rows, row)
	}
	return rows, err
}

func (e rowExplanation) text() string {
	const listed = 15
	// All have as many decimals as show four digits of the largest contribution, so that they can be added by eye.
	decimals := max(0, min(12, 3-int(math.Floor(math.Log10(max(1e-300, math.Abs(e.Reasons[0].Contribution)))))))
	opening := fmt.Sprintf("Row %d has a predicted %q of %.*f.", e.row, e.Output, decimals, e.Prediction)
	if e.Class != "" {
		decimals = 4
		opening = fmt.Sprintf("Row %d is taken for %q. The probability of %q is %.4f.", e.row, e.Class, e.Output, e.Prediction)
	}
	table, rest := [][]string{{"column", "value", "contribution"}, {"(base)", "", fmt.Sprintf("% .*f", decimals, e.Base)}}, 0.0
	if !e.Reasons[0].Patch.Empty() {
		table[0][0], table[0][1] = "pixels", ""
	}
	for i, r := range e.Reasons {
		if i >= listed {
			rest += r.Contribution
		} else {
			table = append(table, []string{r.Column, r.Value, fmt.Sprintf("%+.*f", decimals, r.Contribution)})
		}
	}
	if more := len(e.Reasons) - listed; more > 0 {
		table = append(table, []string{fmt.Sprintf("(%d more)", more), "", fmt.Sprintf("%+.*f", decimals, rest)})
	}
	if opening += "\n\n" + aligned(table) + "\n"; len(e.Similar) == 0 {
		return opening
	}
	table = [][]string{append([]string{"similar row", "similarity"}, e.labelNames...)}
	for _, row := range e.Similar {
		var labels []string
		for _, target := range row.Targets {
			labels = append(labels, fmt.Sprintf("%.12g", target))
		}
		if labels == nil {
			labels = []string{cmp.Or(row.Class, "?")}
		}
		table = append(table, append([]string{fmt.Sprint(row.Row), fmt.Sprintf("%.4g", row.Similarity)}, labels...))
	}
	return opening + "\n" + aligned(table) + "\n"
}

// reasonCells returns the column and the contribution of so many reasons. One that contributes nothing is no reason.
func reasonCells(e model.Explanation, count int) (row []cell.Value) {
	for _, r := range e.Reasons[:count] {
		if r.Contribution == 0 {
			r.Column = ""
		}
		row = append(row, cell.Value{Text: r.Column, Type: cell.Text}, cell.Value{Text: fmt.Sprintf("%.6g", r.Contribution), Type: cell.Float})
	}
	return row
}
