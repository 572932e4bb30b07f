package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/setting"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"gorgonia.org/tensor"
)

// uncertainty is the part of predict that says how far to trust it: intervals, and rows outside what training saw.
type uncertainty struct {
	level         float64
	rows, outside int
	byColumn      map[string]int // how many rows lie outside in each
}

func (u *uncertainty) addFlag(flags *pflag.FlagSet) {
	flags.Float64Var(&u.level, "interval", 0,
		"add the columns low and high, between which a share `LEVEL` of a regression's targets lie, such as 0.9")
}

func (u *uncertainty) predict(cmd *cobra.Command, m *model.Model, x *tensor.Dense) (ps []model.Prediction, err error) {
	if cmd.Flags().Changed("interval") {
		ps, err = m.PredictInterval(cmd.Context(), x, u.level)
	} else {
		ps, err = m.Predict(cmd.Context(), x)
	}
	if errors.Is(err, model.ErrUncalibrated) {
		return nil, setting.Errorf("%v; train it again with --holdout N", err)
	}
	u.count(ps)
	return ps, err
}

func (u *uncertainty) count(predictions []model.Prediction) {
	if u.byColumn == nil {
		u.byColumn = map[string]int{}
	}
	u.rows += len(predictions)
	for _, p := range predictions {
		u.outside += min(1, len(p.Outside))
		for _, column := range p.Outside {
			u.byColumn[column]++
		}
	}
}

// warnOfOutside names the columns that put most rows outside.
func (u *uncertainty) warnOfOutside(cmd *cobra.Command) {
	const mostNamed = 5
	if u.outside == 0 {
		return
	}
	columns := slices.SortedFunc(maps.Keys(u.byColumn), func(a, b string) int {
		return cmp.Or(u.byColumn[b]-u.byColumn[a], cmp.Compare(a, b))
	})
	var counts []string
	for _, column := range columns[:min(len(columns), mostNamed)] {
		counts = append(counts, fmt.Sprintf("%d in %q", u.byColumn[column], column))
	}
	if len(columns) > mostNamed {
		counts = append(counts, "and more")
	}
	cmd.PrintErrf("warning: the prediction is a guess for %d of %d rows, for lying outside what training saw: %s\n",
		u.outside, u.rows, strings.Join(counts, ", "))
}

// withBounds adds the intervals' columns to those of the targets.
func (u *uncertainty) withBounds(targets []string) []string {
	switch {
	case u.level == 0:
		return targets
	case len(targets) == 1 && targets[0] != "low" && targets[0] != "high":
		return append(targets, "low", "high")
	}
	header := slices.Clone(targets)
	for _, target := range targets {
		header = append(header, "low("+target+")", "high("+target+")")
	}
	return header
}

// bounds returns the numbers for the columns that withBounds adds.
func bounds(p model.Prediction) (values []float64) {
	for j := range p.Low {
		values = append(values, p.Low[j], p.High[j])
	}
	return values
}
