package model

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/internal/privacy"
	"github.com/mercer/mercer/internal/shapley"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

// ErrNoBackground is the cause of an error when a model is asked for reasons, and has nothing to compare a row with.
var ErrNoBackground = errors.New("the model has no background to explain a row against: it comes from an earlier version, " +
	"or from model.New. Train it again, or give ordinary rows to Model.WithBackground")

// An Explanation says why a row got its prediction. Base and the contributions add up to Prediction.
type Explanation struct {
	// Output names the class whose probability is explained, or the target.
	Output     string  `json:"output"`
	Prediction float64 `json:"prediction"`
	// Base is the mean prediction over the model's background.
	Base float64 `json:"base"`
	// Reasons has the greatest contribution first, whichever its sign.
	Reasons []Reason `json:"reasons"`
}

// A Reason is the Shapley value of one of the original columns, or of a patch of an image.
type Reason struct {
	Column       string  `json:"column"`
	Contribution float64 `json:"contribution"`
	// Value is the row's, as far as the features show it. It is empty if it is missing, or if the model ignores the column.
	Value string `json:"value,omitempty"`
	// Patch is in the pixels of the model's input.
	Patch image.Rectangle `json:"patch,omitzero"`
}

// Explain returns the reasons for each row's prediction: for the probability of its predicted class, or for its first target.
// They are exact for up to 8 columns. Beyond that they are sampled, the same way each time, and still add up.
// Each row takes 128 predictions for each column, or up to 8192 if it is exact.
func (m *Model) Explain(ctx context.Context, x *tensor.Dense) ([]Explanation, error) {
	return m.ExplainFor(ctx, x, "")
}

// ExplainFor is [Model.Explain] for the class or the target of this name.
func (m *Model) ExplainFor(ctx context.Context, x *tensor.Dense, output string) (all []Explanation, err error) {
	defer func() { err = setting.InCall(err, "model.Explain") }()
	names := m.spec.Classes
	if names == nil {
		names = m.Schema().LabelNames()
	}
	chosen := new(literal.NewVocabulary(names)).Find(output)
	switch {
	case m.spec.Background == nil:
		return nil, errors.WithStack(ErrNoBackground)
	case output != "" && chosen < 0:
		return nil, errors.Errorf("the model predicts no class or target %q", output)
	}
	predictions, err := m.predict(ctx, x, Extras{})
	if err != nil || len(predictions) == 0 {
		return nil, err
	}
	bases, err := m.values(ctx, m.spec.Background)
	if err != nil {
		return nil, err
	}
	x, _ = dense.Stored(x) // it has been checked
	game := shapley.Game{Background: m.spec.Background, Parts: m.parts(), Done: stepper(ctx, len(predictions)*dense.Len(m.spec.Background))}
	for i, p := range predictions {
		if output == "" {
			chosen = p.Label
		}
		game.Row, _ = m.spec.rows(dense.Rows(x, i, i+1))
		game.Whole, game.Bases = p.Values[chosen], mat.Col(nil, chosen, bases)
		game.Predict = func(x *tensor.Dense) ([]float64, error) {
			values, err := m.values(ctx, x)
			if err != nil {
				return nil, err
			}
			return mat.Col(nil, chosen, values), nil
		}
		contributions, err := game.Values()
		if err != nil {
			return nil, err
		}
		all = append(all, Explanation{names[chosen], game.Whole, stat.Mean(game.Bases, nil), m.reasons(game.Row, contributions)})
	}
	return all, nil
}

// patches cuts the last two axes of an image into a grid. It is nil for a table.
func (m *Model) patches() (patches []image.Rectangle) {
	const most = 8 // along a side
	shape := m.spec.Shape
	if len(shape) == 1 {
		return nil
	}
	height, width := shape[len(shape)-2], shape[len(shape)-1]
	down, across := min(most, height), min(most, width)
	for i := range down {
		for j := range across {
			patches = append(patches, image.Rect(j*width/across, i*height/down, (j+1)*width/across, (i+1)*height/down))
		}
	}
	return patches
}

func (m *Model) parts() (parts []shapley.Part) {
	patches := m.patches()
	if patches == nil {
		for _, c := range m.columns {
			parts = append(parts, shapley.Part{{c.from, c.to}})
		}
		return parts
	}
	size := patches[len(patches)-1].Max
	for _, patch := range patches {
		var part shapley.Part
		for plane := 0; plane < dense.Size(m.spec.Shape); plane += size.X * size.Y {
			for y := patch.Min.Y; y < patch.Max.Y; y++ {
				part = append(part, [2]int{plane + y*size.X + patch.Min.X, plane + y*size.X + patch.Max.X})
			}
		}
		parts = append(parts, part)
	}
	return parts
}

// reasons names the contributions of a row's parts.
func (m *Model) reasons(row *tensor.Dense, contributions []float64) (reasons []Reason) {
	features, patches := dense.Float64s(row), m.patches()
	for i, contribution := range contributions {
		r := Reason{Contribution: contribution}
		if patches != nil {
			r.Patch = patches[i]
			r.Column = fmt.Sprintf("x %d-%d, y %d-%d", r.Patch.Min.X, r.Patch.Max.X-1, r.Patch.Min.Y, r.Patch.Max.Y-1)
		} else {
			c := &m.columns[i]
			r.Column, r.Value = c.Name, c.Describe(features[c.from:c.to])
		}
		reasons = append(reasons, r)
	}
	for i := 0; m.spec.hasTable() && i < len(m.spec.Schema.Columns); i++ {
		if c := &m.spec.Schema.Columns[i]; c.Kind == dataset.KindIgnored {
			reasons = append(reasons, Reason{Column: c.Name})
		}
	}
	slices.SortStableFunc(reasons, func(a, b Reason) int { return cmp.Compare(math.Abs(b.Contribution), math.Abs(a.Contribution)) })
	return reasons
}

// WithBackground returns a copy of the model that explains a row by how it differs from rows like data's, which need no labels.
// The model keeps none of them.
func (m *Model) WithBackground(data *dataset.Set) (_ *Model, err error) {
	defer func() { err = setting.InCall(err, "model.WithBackground") }()
	spec, rows := m.spec, novelty.Unlabelled(data)
	if err := rows.Validate(); err != nil {
		return nil, err
	}
	sample := shapley.Sample(rows)
	if rows = rows.Select(sample); len(data.Labels) == data.Len() {
		rows.Labels, rows.Targets = dense.Pick(data.Labels, sample), nil
	}
	if rows.X, err = spec.rows(rows.X); err != nil {
		return nil, err
	}
	rows.Schema = spec.Schema
	if spec.Background = shapley.Background(rows); spec.Background == nil {
		return nil, errors.Errorf("a background takes at least %d distinct rows", privacy.Crowd)
	}
	return own(spec)
}
