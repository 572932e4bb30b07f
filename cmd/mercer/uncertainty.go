package main

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// uncertainty is the flags of predict that add how far to trust it.
type uncertainty struct {
	level   float64
	novelty bool
}

func (u *uncertainty) addFlags(flags *pflag.FlagSet) {
	flags.Float64Var(&u.level, "interval", 0,
		"add the columns low and high, between which a share `LEVEL` of a regression's targets lie, such as 0.9")
	flags.BoolVar(&u.novelty, "novelty", false, "add the column novelty: the share of ordinary rows that are less strange")
}

func (u *uncertainty) check(cmd *cobra.Command, m *model.Model) error {
	switch {
	case cmd.Flags().Changed("interval") && u.level == 0:
		return errors.New("--interval is 0, but must lie between 0 and 1, as 0.9 does")
	case u.novelty && !m.HasNovelty():
		return model.ErrNoNovelty
	}
	return nil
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
