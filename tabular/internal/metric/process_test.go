package metric

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/matrices"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/tabular/internal/coding"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func someSample(rows, codes, outputs int) Sample {
	rng := rand.New(rand.NewPCG(1, 0))
	s := Sample{
		Rand: rng, Cholesky: &linalg.Cholesky[float32]{}, Coding: &coding.Coding{},
		Codes: simd.CopyAs[float32](matrices.Random(rng, rows, codes)), Targets: simd.CopyAs[float32](matrices.Random(rng, rows, outputs)),
	}
	for j := range codes {
		s.Coding.Codes = append(s.Coding.Codes, coding.Code{Column: j / 2, Gain: 1, Slope: 1})
	}
	for range rows {
		s.Weights = append(s.Weights, 0.5+rng.Float64())
	}
	return s
}

func TestTheMarginalLikelihoodsGradientInEveryWeight(t *testing.T) {
	s := someSample(24, 5, 2)
	s.Groups = slices.Repeat([]int{0, 1, 2, 3, 4, 5}, 4)
	radial := s.scalesOfCodes(s.radialGains())
	p := s.newProcess(radial)
	p.resize(s, s.Codes.Rows)
	cost, weights, err := p.cost(s.Codes.Rows)
	testkit.Must(t, err)
	p.feed(s, dense.Indices(s.Codes.Rows))
	for _, w := range weights { // away from 0, where the priors have no gradient
		for i := range dense.Floats[float32](w.Value().(*tensor.Dense)) {
			dense.Floats[float32](w.Value().(*tensor.Dense))[i] += float32(0.3 * s.Rand.NormFloat64())
		}
	}
	program := program.Compile(nil, gorgonia.Nodes{cost}, nil)
	_, err = gorgonia.Grad(cost, weights...)
	testkit.Must(t, err)
	testkit.Must(t, gorgonia.NewTapeMachine(cost.Graph(), gorgonia.BindDualValues(weights...)).RunAll())
	for _, w := range weights {
		grad, err := w.Grad()
		testkit.Must(t, err)
		value := w.Value().(*tensor.Dense)
		at := func(x []float64) float64 {
			copy(value.Raw, dense.From(tensor.Float32, x, len(x)).Raw)
			outputs, err := program.Run()
			testkit.Must(t, err)
			return dense.Float64s(outputs[0])[0]
		}
		start := dense.Float64s(value)
		testkit.Gradient(t, w.Name(), dense.Float64s(grad.(*tensor.Dense)), at, start, 0.02, 0.01)
		at(start)
	}
}

func TestTheDirectionsGradientsAreThoseOfTheFit(t *testing.T) {
	s := someSample(40, 3, 1)
	fit, err := s.laplacianFit(t.Context(), s.Codes)
	testkit.Must(t, err)
	gradients := s.gradients(fit)
	for _, row := range []int{0, 17} {
		// At its own centre a Laplacian has a cusp, which central differences take as 0 too.
		at := func(x []float64) float64 {
			values := compute.Gram(fit.Kernel, simd.Dense(x, 1, len(x)), simd.CopyAs[float64](fit.Centers))
			return floats.Dot(values.Data, simd.CopyAs[float64](fit.Alpha).Data)
		}
		got, x := simd.CopyAs[float64](gradients.Band(row, 1)).Data, simd.CopyAs[float64](s.Codes.Band(row, 1)).Data
		along := func(step float64) float64 { return at(floats.AddScaledTo(make([]float64, len(x)), x, step, got)) }
		if along(1e-4) < along(-1e-4) {
			floats.Scale(-1, got) // each has a random sign
		}
		testkit.Gradient(t, "the fit", got, at, x, 1e-4, 1e-3)
	}
}
