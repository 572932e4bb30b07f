package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
)

// An explainer is the flags of explain.
type explainer struct {
	asJSON bool
	row    int
	among  string
}

// An explanation is what explain prints: the importances, or the rows that are like one.
type explanation struct {
	Importances []model.Importance `json:"importances,omitempty"`
	Similar     []similarRow       `json:"similar,omitempty"`

	measure string // what an importance is
}

type similarRow struct {
	Row        int       `json:"row"` // from 1
	Similarity float64   `json:"similarity"`
	Class      string    `json:"class,omitempty"`
	Targets    []float64 `json:"targets,omitempty"`
}

func explainCommand() *cobra.Command {
	var e explainer
	cmd := modelUse(e.run).command("explain MODEL DATA|-",
		"Say how much a model relies on each column, or which rows it takes to be like one")
	cmd.Flags().BoolVar(&e.asJSON, "json", false, "print the explanation as one JSON object")
	cmd.Flags().IntVar(&e.row, "row", 0, "list instead the rows that are most like row `N` of DATA, counting from 1")
	cmd.Flags().StringVar(&e.among, "among", "",
		"look for those in `FILE`, such as the training data (default: the other rows of DATA)")
	return cmd
}

func (e *explainer) run(cmd *cobra.Command, m *model.Model, path string, format dataset.Options) error {
	explain := e.similarRows
	if !cmd.Flags().Changed("row") {
		if explain = importances; e.among != "" {
			return errors.New("--among does not apply without --row")
		}
	}
	found, err := explain(cmd, m, path, format)
	if err != nil {
		return err
	}
	if e.asJSON {
		return errors.WithStack(json.NewEncoder(cmd.OutOrStdout()).Encode(found))
	}
	return found.print(cmd.OutOrStdout(), m.Schema().LabelNames())
}

func importances(cmd *cobra.Command, m *model.Model, path string, o dataset.Options) (found explanation, err error) {
	o.Labelled = true // if only some rows have a label, take those
	data, err := read(cmd, m.Schema(), path, o)
	if err != nil {
		return found, err
	}
	switch {
	case data.Labels != nil:
		found.measure = "rise in log loss when shuffled"
	case data.Targets != nil:
		found.measure = "rise in RMSE when shuffled"
	default:
		found.measure = "change in the predictions when shuffled"
		cmd.PrintErrln("warning: without labels, this measures how far a column moves the predictions, " +
			"and not whether it helps")
	}
	found.Importances, err = m.Importances(cmd.Context(), data)
	return found, err
}

func (e *explainer) similarRows(
	cmd *cobra.Command, m *model.Model, path string, format dataset.Options,
) (found explanation, err error) {
	const listed = 10
	data, err := read(cmd, m.Schema(), path, format)
	if err != nil {
		return found, err
	}
	if e.row < 1 || e.row > data.Len() {
		return found, errors.Errorf("--row is %d, but %s has rows 1 to %d", e.row, dataName(path), data.Len())
	}
	among, itself := data, e.row-1
	if e.among != "" {
		format.LabelFile, itself = "", -1 // those labels are DATA's
		if among, err = read(cmd, m.Schema(), e.among, format); err != nil {
			return found, err
		}
	} else if data.Len() == 1 {
		return found, errors.Errorf("%s has no other row: name a file to look --among", dataName(path))
	}
	matches, err := m.Similar(cmd.Context(), dense.Rows(data.X, e.row-1, e.row), among.X, listed+1)
	matches = slices.DeleteFunc(matches, func(match model.Match) bool { return match.Index == itself })
	for _, match := range matches[:min(listed, len(matches))] {
		row := similarRow{Row: match.Index + 1, Similarity: match.Similarity}
		if among.Labels != nil {
			row.Class = among.Classes[among.Labels[match.Index]]
		} else if among.Targets != nil {
			row.Targets = dense.Float64s(dense.Rows(among.Targets, match.Index, match.Index+1))
		}
		found.Similar = append(found.Similar, row)
	}
	return found, err
}

func (e explanation) print(w io.Writer, labelNames []string) error {
	lines := [][]string{{"column", e.measure}}
	if e.Similar != nil {
		lines = [][]string{append([]string{"row", "similarity"}, labelNames...)}
	}
	for _, i := range e.Importances {
		lines = append(lines, []string{i.Column, fmt.Sprintf("%.6g", i.Importance)})
	}
	for _, row := range e.Similar {
		var labels []string
		for _, target := range row.Targets {
			labels = append(labels, fmt.Sprintf("%.12g", target))
		}
		if labels == nil {
			labels = []string{cmp.Or(row.Class, "?")}
		}
		lines = append(lines, append([]string{fmt.Sprint(row.Row), fmt.Sprintf("%.4g", row.Similarity)}, labels...))
	}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, cells := range lines {
		for i, cell := range cells {
			cells[i] = printable(cell)
		}
		if _, err := fmt.Fprintln(table, strings.Join(cells, "\t")); err != nil {
			return errors.WithStack(err)
		}
	}
	return errors.WithStack(table.Flush())
}
