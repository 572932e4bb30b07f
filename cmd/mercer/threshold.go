package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/decision"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/setting"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// goalFlags say what a classifier's answers are to achieve.
type goalFlags struct {
	costs    []string
	recall   string
	balanced bool
}

func (g *goalFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&g.costs, "cost", nil, "the cost of missing a row of a class, as `CLASS=COST` such as fraud=20; any other class's is 1")
	flags.StringVar(&g.recall, "recall", "", "the `SHARE` to find of the rarer of two classes, such as 0.9; or CLASS=SHARE")
	flags.BoolVar(&g.balanced, "balanced", false, "set the costs so that each class counts alike")
}

// goal returns what the flags ask of a model that has these classes, given the rows that it is to be chosen on.
func (g *goalFlags) goal(classes []string, data *dataset.Set) (goal model.Goal, err error) {
	switch {
	case g.balanced && classes == nil:
		return goal, errors.New("--balanced does not apply to regression")
	case g.balanced && (g.costs != nil || g.recall != ""):
		return goal, errors.New("--balanced, --cost and --recall each settle the threshold: give one of them")
	case g.balanced:
		goal, err = model.Balanced(data)
		maps.DeleteFunc(goal.Costs, func(class string, _ float64) bool { return !slices.Contains(classes, class) })
	case g.recall != "":
		if goal.Class, goal.Recall, err = classAndNumber(g.recall); err != nil || goal.Recall == 0 {
			return goal, errors.Errorf("--recall is %q, but must be a share above 0, as in 0.9 or fraud=0.9", g.recall)
		}
	}
	if g.costs != nil {
		goal.Costs = map[string]float64{}
	}
	for _, text := range g.costs {
		class, cost, err := classAndNumber(text)
		if _, twice := goal.Costs[class]; err != nil || class == "" || twice {
			return goal, errors.Errorf("--cost has %q, but takes each class once with its cost, as in fraud=20", text)
		}
		goal.Costs[class] = cost
	}
	if err != nil {
		return goal, err
	}
	return decision.Resolve(goal, classes)
}

// classAndNumber reads NUMBER or CLASS=NUMBER. A class's name may hold an equals sign, as >=50K does.
func classAndNumber(text string) (class string, number float64, err error) {
	at := strings.LastIndex(text, "=")
	number, err = strconv.ParseFloat(strings.TrimSpace(text[at+1:]), 64)
	return strings.TrimSpace(text[:max(0, at)]), number, errors.WithStack(err)
}

// decided gives the model the threshold that serves a goal on its validation rows.
func (fit trainer) decided(goal *model.Goal) trainer {
	return func(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
		m, err := fit(ctx, data, options)
		if err != nil || goal.IsZero() {
			return m, err
		}
		if m, err = m.Decide(ctx, *goal, nil); err != nil {
			return nil, setting.Errorf("%v: give {Folds} 5, or a larger {Holdout}", err)
		}
		return m, nil
	}
}

// warnOfFewRows says if too few rows chose a threshold for it to be expected to reach its recall.
func warnOfFewRows(cmd *cobra.Command, m *model.Model) {
	d := m.Decision()
	if d == nil || d.Recall == 0 {
		return
	}
	for _, c := range m.Validations()[0].Classes {
		if expected := float64(c.Rows) / float64(c.Rows+1); c.Class == d.Class && expected < d.Recall {
			cmd.PrintErrf("warning: the threshold finds all %d validation rows of %q, but so few promise a recall of only %.3g\n", c.Rows, c.Class, expected)
		}
	}
}

func thresholdCommand() *cobra.Command {
	var (
		g      goalFlags
		out    outputFile
		asJSON bool
	)
	cmd := modelUse(func(cmd *cobra.Command, m *model.Model, path string, format dataset.Options) error {
		data, err := readLabelled(cmd, m.Schema(), path, format)
		if err != nil {
			return err
		}
		goal, err := g.goal(m.Classes(), data)
		if err == nil && goal.IsZero() {
			err = errors.New("give --cost, --recall or --balanced")
		}
		if err != nil {
			return err
		}
		if m, err = m.Decide(cmd.Context(), goal, data); err != nil {
			return err
		}
		warnOfFewRows(cmd, m)
		file, err := m.Bytes()
		if err != nil {
			return err
		}
		return cmp.Or(out.write(cmd, file), (&results{Validations: m.Validations()}).print(cmd.OutOrStdout(), m, asJSON))
	}).command("threshold MODEL DATA|- --out MODEL", "Choose a saved classifier's threshold, on labelled rows that it has not seen")
	g.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&out.path, "out", "", "save the model with its threshold to `MODEL`, which may be the same file")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the results as one JSON object")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		return out.check(cmd, args[1], cmd.Flag("label-file").Value.String())
	}
	return cmd
}
