package model

import (
	"context"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/extract"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/term"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/task"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// outputsOn returns what a spec's layers make of some rows.
func (s *Spec) outputsOn(ctx context.Context, x *tensor.Dense) (*mat.Dense, error) {
	x, err := s.rows(x)
	if err == nil {
		x, err = through(ctx, s.Layers, x)
	}
	if err != nil {
		return nil, err
	}
	return dense.ToMat(x), nil
}

// classify makes a spec's outputs logits, names their classes and finds their temperature.
func (s *Spec) classify(ctx context.Context, g extract.Graph, mayBeProbabilities bool, data *dataset.Set) error {
	logits, err := s.outputsOn(ctx, data.X)
	if err != nil {
		return err
	}
	if g.Finish = toLogits(logits.RawMatrix().Cols == 1, mayBeProbabilities && areProbabilities(logits)); g.Finish != nil {
		if s.Layers, err = g.Layers(); err != nil {
			return err
		}
		if logits, err = s.outputsOn(ctx, data.X); err != nil {
			return err
		}
	}
	if s.Classes, err = classesOf(data, logits); err != nil {
		return err
	}
	t, err := task.Of(data)
	if err == nil {
		t, err = t.Match(s.Classes, len(s.Classes))
	}
	if err == nil {
		s.Temperature = metrics.CautiousTemperature(t, logits.RawMatrix().Data)
	}
	return err
}

func areProbabilities(outputs *mat.Dense) bool {
	raw := outputs.RawMatrix()
	for row := range slices.Chunk(raw.Data, raw.Cols) {
		if sum := floats.Sum(row); slices.Min(row) < 0 || sum > 1.001 || raw.Cols > 1 && sum < 0.999 {
			return false
		}
	}
	return true
}

// toLogits returns what makes a logit for each class of a graph's output, or nil if it has them.
func toLogits(oneColumn, probabilities bool) func(*term.Term) *term.Term {
	if !oneColumn && !probabilities {
		return nil
	}
	return func(t *term.Term) *term.Term {
		if oneColumn {
			t = t.View(t.Size(), 1)
			first := term.Do(op.KindMultiply, t, t.Number(0))
			if probabilities {
				first = term.Do(op.KindSubtract, t.Number(1), t)
			}
			t = term.Apply(op.Primitive(op.KindConcat, 1), first, t)
		}
		if probabilities {
			t = term.Do("ln", term.Do("greatest", t, t.Number(1e-30)))
		}
		return t
	}
}

// classesOf names the outputs. Where the data has fewer classes, they are either the first outputs, or are
// named by their outputs' numbers. The predictions tell which, and the other outputs are named by their numbers.
func classesOf(data *dataset.Set, logits *mat.Dense) ([]string, error) {
	names, outputs := data.ClassNames(), logits.RawMatrix().Cols
	if len(names) == outputs {
		return slices.Clone(names), nil
	}
	if len(names) > outputs {
		return nil, errors.Errorf("the graph has outputs for %d classes, but the data has %d", outputs, len(names))
	}
	numbers := make([]string, outputs)
	for i := range numbers {
		numbers[i] = strconv.Itoa(i)
	}
	inOrder := slices.Concat(names, numbers[len(names):])
	hits := func(classes []string) (count int) {
		for i, label := range data.Labels {
			if classes[floats.MaxIdx(logits.RawRowView(i))] == names[label] {
				count++
			}
		}
		return count
	}
	numbered := !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(numbers, name) })
	if numbered && hits(numbers) >= hits(inOrder) {
		return numbers, nil
	}
	for label, name := range names {
		if votes := votesOf(label, data.Labels, logits); floats.MaxIdx(votes) >= len(names) {
			return nil, errors.Errorf("the graph has outputs for %d classes and the data names only %d, which do not seem to be the first: "+
				"most rows of %q go to output %d. Read the data with the training set's Schema, or give it all the Classes", outputs, len(names), name, floats.MaxIdx(votes))
		}
	}
	for i := len(names); i < outputs; i++ {
		if slices.Contains(names, inOrder[i]) {
			inOrder[i] = "output " + inOrder[i]
		}
	}
	return inOrder, nil
}

// votesOf counts, for each output, the rows of a class for which it is the largest.
func votesOf(label int, labels []int, logits *mat.Dense) []float64 {
	votes := make([]float64, logits.RawMatrix().Cols)
	for i, own := range labels {
		if own == label {
			votes[floats.MaxIdx(logits.RawRowView(i))]++
		}
	}
	return votes
}
