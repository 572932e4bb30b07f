package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
	"gorgonia.org/tensor"
)

// A watch counts the rows that are unlike training's.
type watch struct {
	model         *model.Model
	drift         *model.Drift
	rows, outside int
	byColumn      map[string]int // how many rows lie outside in each
}

func newWatch(m *model.Model) *watch {
	return &watch{model: m, drift: m.NewDrift(), byColumn: map[string]int{}}
}

// add takes the predictions of x, which have their novelty if the model has that.
func (w *watch) add(x *tensor.Dense, predictions []model.Prediction) error {
	w.rows += len(predictions)
	for _, p := range predictions {
		w.outside += min(1, len(p.Outside))
		for _, column := range p.Outside {
			w.byColumn[column]++
		}
	}
	if !w.model.HasNovelty() {
		return nil
	}
	return w.drift.Add(x, predictions)
}

// warnOfOutside names the columns that put most rows outside.
func (w *watch) warnOfOutside(cmd *cobra.Command) {
	if w.outside == 0 {
		return
	}
	columns := slices.SortedFunc(maps.Keys(w.byColumn), func(a, b string) int {
		return cmp.Or(w.byColumn[b]-w.byColumn[a], cmp.Compare(a, b))
	})
	cmd.PrintErrf("warning: the prediction is a guess for %d of %d rows, for lying outside what training saw: %s\n", w.outside, w.rows,
		firstFew(columns, func(column string) string { return fmt.Sprintf("%d in %q", w.byColumn[column], column) }))
}

func (w *watch) warnOfDrift(cmd *cobra.Command) {
	if !w.drift.Found() {
		return
	}
	var cause string
	if moved := w.drift.Moved(); moved != nil {
		cause = "; the columns that have moved most are " + firstFew(moved, strconv.Quote)
	} else if len(w.model.Schema().Columns) > 0 {
		cause = "; no single column has clearly moved"
	}
	cmd.PrintErrf("warning: %d of %d rows (%.0f%%) are strange to the model, where 5%% is usual, so it may do worse than it was validated to%s\n",
		w.drift.Strange, w.drift.Rows, 100*float64(w.drift.Strange)/float64(w.drift.Rows), cause)
}

func firstFew(columns []string, phrase func(string) string) string {
	const mostNamed = 5
	var phrases []string
	for _, column := range columns[:min(len(columns), mostNamed)] {
		phrases = append(phrases, phrase(column))
	}
	if len(columns) > mostNamed {
		phrases = append(phrases, "and more")
	}
	return strings.Join(phrases, ", ")
}
