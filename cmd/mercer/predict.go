package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/setting"
	"github.com/spf13/cobra"
	"gorgonia.org/tensor"
)

// A modelUse is what a command does with a saved model and the path of some data.
type modelUse func(cmd *cobra.Command, m *model.Model, path string, format dataset.Options) error

func (use modelUse) command(usage, short string) *cobra.Command {
	var format dataset.Options
	cmd := &cobra.Command{
		Use:   usage,
		Short: short,
		Args:  arguments(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := model.Load(args[0])
			if err != nil {
				return err
			}
			return use(cmd, m, args[1], format)
		},
	}
	addFormatFlags(cmd.Flags(), &format)
	return cmd
}

// A predictor is the flags of predict that choose its columns.
type predictor struct {
	keep    []string
	top     int
	reasons int
	out     string
	uncertainty
}

func predictCommand() *cobra.Command {
	var p predictor
	cmd := modelUse(p.run).command("predict MODEL DATA|-|PICTURE...",
		"Print, as CSV, a prediction for each row, and then each class's probability")
	cmd.Args = modelAndPictures
	cmd.Flags().StringSliceVar(&p.keep, "keep", nil, "`COLUMNS` to copy to the end of each row, such as an identifier")
	cmd.Flags().IntVar(&p.top, "top", 0, "print only `N` classes, each with its probability: the predicted one, and then the likeliest")
	cmd.Flags().IntVar(&p.reasons, "reasons", 0, "add the `N` columns that contribute most to each prediction; a row takes up to a few tenths of a second")
	cmd.Flags().StringVar(&p.out, "out", "", "write to `FILE`, as Parquet if it ends in .parquet, as JSON Lines in .jsonl, and otherwise as CSV")
	p.addFlags(cmd.Flags())
	return cmd
}

func (p *predictor) run(cmd *cobra.Command, m *model.Model, _ string, format dataset.Options) error {
	classes := m.Classes()
	switch {
	case cmd.Flags().Changed("top") && p.top < 1:
		return errors.Errorf("--top is %d, but must be at least 1", p.top)
	case p.reasons > 0 && m.Spec().Background == nil:
		return errors.New("--reasons needs a background, which a model of an earlier version lacks: train it again, or use explain --row")
	case p.top > 0 && classes == nil:
		return errors.New("--top does not apply to regression")
	}
	if err := cmp.Or(checkPositive(cmd.Flags(), "reasons"), p.check(cmd, m)); err != nil {
		return err
	}
	p.top, format.Keep, format.EveryRow = min(p.top, len(classes)), p.keep, true
	return writeTable(cmd, p.out, func(start func(header []string) cell.Writer) error { return p.predict(cmd, m, format, start) })
}

func (p *predictor) predict(cmd *cobra.Command, m *model.Model, format dataset.Options, start func(header []string) cell.Writer) error {
	var table cell.Writer
	classes, watch := m.Classes(), newWatch(m)
	defer watch.warnOfDrift(cmd)
	defer watch.warnOfOutside(cmd)
	err := stream(cmd, m.Schema(), format, func(chunk dataset.Chunk) error {
		predictions, err := m.PredictWith(cmd.Context(), chunk.Set.X, model.Extras{Interval: p.level, Novelty: m.HasNovelty()})
		if errors.Is(err, model.ErrUncalibrated) {
			return setting.Errorf("%v; train it again with --holdout N", err)
		}
		if err != nil {
			return err
		}
		explanations, err := p.explain(cmd, m, chunk.Set.X)
		if err = cmp.Or(err, watch.add(chunk.Set.X, predictions)); err != nil {
			return err
		}
		if table == nil {
			table = start(p.header(m, chunk.KeptNames))
		}
		rows := make([][]cell.Value, len(predictions))
		for i, prediction := range predictions {
			if rows[i] = p.row(prediction, classes); p.reasons > 0 {
				rows[i] = append(rows[i], reasonCells(explanations[i], p.reasons)...)
			}
			for j := range chunk.KeptNames {
				rows[i] = append(rows[i], cell.Value{Text: chunk.Kept[i][j], Type: chunk.KeptTypes[i][j]})
			}
		}
		return table.Write(rows)
	})
	if err != nil {
		return err
	}
	return table.Close()
}

// explain returns nil unless reasons are asked for. It asks for no more of them than there are.
func (p *predictor) explain(cmd *cobra.Command, m *model.Model, x *tensor.Dense) ([]model.Explanation, error) {
	if p.reasons == 0 {
		return nil, nil
	}
	ctx, done := withBar(cmd, "explaining")
	defer done()
	all, err := m.Explain(ctx, x)
	if len(all) > 0 {
		p.reasons = min(p.reasons, len(all[0].Reasons))
	}
	return all, err
}

func (p *predictor) header(m *model.Model, kept []string) []string {
	header := p.withBounds(m.Schema().LabelNames())
	if p.top == 0 {
		for _, class := range m.Classes() {
			header = append(header, "p("+class+")")
		}
	} else {
		header = append(header, "p("+header[0]+")")
	}
	for rank := 2; rank <= p.top; rank++ {
		name := fmt.Sprint(header[0], " ", rank)
		header = append(header, name, "p("+name+")")
	}
	var added []string
	if p.novelty {
		added = append(added, "novelty")
	}
	for rank := 1; rank <= p.reasons; rank++ {
		added = append(added, fmt.Sprint("reason ", rank), fmt.Sprint("contribution ", rank))
	}
	for _, name := range added {
		if slices.Contains(header, name) {
			name += " (of the row)"
		}
		header = append(header, name)
	}
	for _, name := range kept {
		for slices.Contains(header, name) {
			name += " (input)"
		}
		header = append(header, name)
	}
	return header
}

func (p *predictor) row(prediction model.Prediction, classes []string) (row []cell.Value) {
	const targetDigits, probabilityDigits = 12, 6 // a target may have a large offset
	add := func(digits int, values ...float64) {
		for _, value := range values {
			row = append(row, cell.Value{Text: strconv.FormatFloat(value, 'g', digits, 64), Type: cell.Float})
		}
	}
	switch {
	case classes == nil:
		add(targetDigits, prediction.Values...)
		add(targetDigits, bounds(prediction)...)
	case p.top == 0:
		row = append(row, cell.Value{Text: prediction.Class, Type: cell.Text})
		add(probabilityDigits, prediction.Values...)
	default:
		others := slices.DeleteFunc(dense.GreatestFirst(prediction.Values), func(class int) bool { return class == prediction.Label })
		for _, class := range slices.Insert(others, 0, prediction.Label)[:p.top] {
			row = append(row, cell.Value{Text: classes[class], Type: cell.Text})
			add(probabilityDigits, prediction.Values[class])
		}
	}
	if p.novelty {
		add(probabilityDigits, prediction.Novelty)
	}
	return row
}
