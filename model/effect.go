package model

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

// An Effect is what a model predicts on average when a column is given one value in every row.
type Effect struct {
	Category string  // the value, in a column of categories, where "" is the missing one
	Number   float64 // the value, in any other; a time is in seconds since 1970
	// Values holds the mean of each class's probability, or of each target's predicted value.
	Values []float64
}

// Effects shows how predictions depend on a column, which is named as [Model.Importances] does. It tries up to
// 12 of the commonest categories, or data's numbers in rising order: all, or 20 that span the middle 95% of them.
//
// This is partial dependence. Where columns go together it makes up rows unlike any real one, and it shows
// what the model has learnt, which need not be a cause.
func (m *Model) Effects(ctx context.Context, data *dataset.Set, columnName string) (_ []Effect, err error) {
	defer func() { err = setting.InCall(err, "model.Effects") }()
	const surveyedRows, averagedRows = 4096, 256
	surveyed, err := m.sample(data, surveyedRows)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(m.columns, func(c column) bool { return c.Name == columnName })
	if at < 0 {
		return nil, errors.Errorf("the model uses no column %q", columnName)
	}
	if m.columns[at].Hashes != nil {
		return nil, errors.Errorf("column %q holds text or tags, whose words the model does not keep", columnName)
	}
	c, averaged := m.columns[at], surveyed.Select(random.Subset(dense.Indices(surveyed.Len()), averagedRows))
	gridPoints := c.gridPoints(surveyed.X)
	effects := make([]Effect, len(gridPoints))
	for i, gridPoint := range gridPoints {
		cell := dense.From(m.spec.Dtype, gridPoint.features, len(gridPoint.features)).Raw
		for row := range averaged.Len() {
			copy(c.cell(averaged.X, row), cell)
		}
		predicted, err := m.values(ctx, averaged.X)
		if err != nil {
			return nil, err
		}
		effects[i] = gridPoint.Effect
		for j := range m.outputs() {
			effects[i].Values = append(effects[i].Values, stat.Mean(mat.Col(nil, j, predicted), averaged.Weights))
		}
	}
	return effects, nil
}

// A gridPoint is a value to try in a column, and the features that it becomes.
type gridPoint struct {
	Effect
	features []float64
}

func (c *column) gridPoints(x *tensor.Dense) []gridPoint {
	var cells []byte
	for row := range dense.Len(x) {
		cells = append(cells, c.cell(x, row)...)
	}
	features := dense.ToMat(dense.Over(x.Dtype(), cells, dense.Len(x), c.to-c.from))
	if c.Categories != nil {
		return c.commonCategories(features)
	}
	return c.spreadNumbers(mat.Col(nil, 0, features))
}

func (c *column) commonCategories(features *mat.Dense) (gridPoints []gridPoint) {
	const most = 12
	counts := make([]float64, len(c.Categories))
	for i := range counts {
		counts[i] = mat.Sum(features.ColView(i))
	}
	for _, i := range dense.GreatestFirst(counts)[:min(most, len(counts))] {
		s := gridPoint{Effect{Category: c.Categories[i]}, make([]float64, c.Features())}
		s.features[i] = 1
		gridPoints = append(gridPoints, s)
	}
	return gridPoints
}

func (c *column) spreadNumbers(features []float64) (gridPoints []gridPoint) {
	const most = 20
	slices.Sort(features)
	tried := slices.Compact(slices.Clone(features))
	if len(tried) > most {
		tried = tried[:most]
		for i := range tried {
			tried[i] = stat.Quantile((float64(i)+0.5)/most, stat.Empirical, features, nil)
		}
	}
	for _, feature := range slices.Compact(tried) {
		gridPoints = append(gridPoints, gridPoint{Effect{Number: c.Value(feature)}, []float64{feature}})
	}
	return gridPoints
}
