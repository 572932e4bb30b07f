package train

import (
	"github.com/mercer/mercer/internal/engine/dense"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// adaGradRate is the rate of Gorgonia's AdaGrad, which ignores every option.
const adaGradRate = 0.001

// stretchedAdaGrad gives that solver another rate, by stretching each step that it takes.
type stretchedAdaGrad struct {
	solver  *gorgonia.AdaGradSolver
	stretch float64
}

func (s *stretchedAdaGrad) SetRate(rate float64) { s.stretch = rate / adaGradRate }

func (s *stretchedAdaGrad) Step(model []gorgonia.ValueGrad) (err error) {
	weights, before := make([]*tensor.Dense, len(model)), make([][]float64, len(model))
	for i, node := range model {
		if weights[i], err = inPlace(node.Value()); err != nil {
			return err
		}
		before[i] = dense.Float64s(weights[i])
	}
	if err := s.solver.Step(model); err != nil {
		return err
	}
	for i, w := range weights {
		step := dense.Float64s(w)
		floats.Sub(step, before[i])
		floats.AddScaled(before[i], s.stretch, step)
		copy(w.Raw, dense.From(w.Dtype(), before[i], len(step)).Raw)
	}
	return nil
}
