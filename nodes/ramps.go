package nodes

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/privacy"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&Ramps{}) }

// Ramps codes numbers as ramps from 0 to 1. With v = x[Source[j]], output j is
//
//	min(max((v − Low[j]) / (High[j] − Low[j]), 0), 1)   if Low[j] ≠ High[j]
//	1 where v = Low[j], and otherwise 0                  if Low[j] = High[j]
//
// A weight on each of a feature's ramps then bends its axis, as a tree's splits would, and no value is an outlier.
// Start puts the ramps between neighbouring quantiles. They are not trained.
type Ramps struct {
	Steps int // the most ramps that Start gives a feature; 0 is 12

	Source    *tensor.Dense // (outputs), whole numbers from 0
	Low, High *tensor.Dense // (outputs)
}

// Describe implements [Describer].
func (l *Ramps) Describe(f *Fields) {
	f.Type("ramps")
	f.Int("steps", &l.Steps)
	f.Tensor("source", &l.Source)
	f.Tensor("low", &l.Low)
	f.Tensor("high", &l.High)
}

// Start implements [Layer].
func (l *Ramps) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s, steps := start(sample, rng), cmp.Or(l.Steps, 12)
	s.positive("Steps", steps)
	if s.err != nil || l.Source != nil {
		return s.err
	}
	var source, low, high []float64
	rows := dense.Flat(s.sample)
	eachChannel(rows, func(feature int, values []float64) {
		slices.Sort(values)
		knots := stats.Knots(privacy.BlurEnds(values), steps)
		source = append(source, slices.Repeat([]float64{float64(feature)}, len(knots)-1)...)
		low, high = append(low, knots[:len(knots)-1]...), append(high, knots[1:]...)
	})
	if len(source) == 0 {
		return errors.New("no feature varies")
	}
	dt, n := rows.Dtype(), len(source)
	l.Source, l.Low, l.High = dense.From(dt, source, n), dense.From(dt, low, n), dense.From(dt, high, n)
	return nil
}

// Apply implements [Layer].
func (l *Ramps) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return applyIntervals("Ramps", s, x, *l, op.Ramps)
}

// applyIntervals checks the intervals of a layer that has them as l does, and applies its op.
func applyIntervals(
	name string, s *Scope, x *gorgonia.Node, l Ramps, apply func(x, source, low, high *gorgonia.Node) (*gorgonia.Node, error),
) (*gorgonia.Node, error) {
	x, err := asRows(x)
	if err != nil {
		return nil, err
	}
	source, low, high := s.Fixed("source", l.Source), s.Fixed("low", l.Low), s.Fixed("high", l.High)
	c := check(name)
	features, count := c.Operand("x", x, 2)[1], c.Operand("Source", source, 1)[0]
	c.Same("Source has %d elements", count, "Low has %d", c.Operand("Low", low, 1)[0])
	c.Same("Source has %d elements", count, "High has %d", c.Operand("High", high, 1)[0])
	return c.Then(func() (*gorgonia.Node, error) {
		for _, feature := range dense.Float64s(l.Source) {
			if !(feature >= 0 && feature < float64(features)) {
				return nil, setting.Errorf("{Source} names feature %v, but x has %d", feature, features)
			}
		}
		return apply(x, source, low, high)
	})
}
