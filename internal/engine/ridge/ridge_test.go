package ridge

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gonum.org/v1/gonum/floats"
)

type matrix = simd.Matrix[float64]

func problem(rows int) Problem[float64] {
	rng, points := rand.New(rand.NewPCG(1, 0)), simd.Zeros[float64](rows, 2)
	p := Problem[float64]{Kernel: kernel.Laplacian{Sigma: 2}, Ridge: 0.3, Targets: simd.Zeros[float64](rows, 2)}
	for i := range rows {
		a, b := rng.NormFloat64(), rng.NormFloat64()
		copy(points.Row(i), []float64{a, b})
		copy(p.Targets.Row(i), []float64{math.Sin(2 * a), a*b + 0.1*rng.NormFloat64()})
		p.Weights = append(p.Weights, 0.5+rng.Float64())
	}
	p.Read = func(from, to int) (matrix, error) { return points.Band(from, to-from), nil }
	return p
}

// predict takes the first rows as centres.
func predict(p Problem[float64], alpha matrix, row int) []float64 {
	points, _ := p.Read(0, max(row+1, alpha.Rows))
	out := make([]float64, alpha.Cols)
	for i := range alpha.Rows {
		value, _ := p.Kernel.At(math.Pow(floats.Distance(points.Row(row), points.Row(i), 2), 2))
		floats.AddScaled(out, value, alpha.Row(i))
	}
	return out
}

func TestLeavingOutIsFittingWithout(t *testing.T) {
	const last = 59
	p := problem(last + 1)
	_, leftOut, err := p.Exact(&linalg.Cholesky[float64]{})
	testkit.Must(t, err)
	p.Targets, p.Weights = p.Targets.Band(0, last), p.Weights[:last]
	without, _, err := p.Exact(&linalg.Cholesky[float64]{})
	testkit.Must(t, err)
	testkit.Near(t, "the last row's prediction", leftOut.Row(last), predict(p, without, last), 1e-9)
}

func descend(t *testing.T, p Problem[float64], centers, steps int) *Descent[float64] {
	d := &Descent[float64]{Problem: p, Continue: func() error { return nil }, Progress: func(int, int) {}}
	first, _ := p.Read(0, centers)
	testkit.Fails(t, d.Run(first, func() error { return errors.New("one step") }), "one step")
	for d.Steps < steps {
		testkit.Must(t, d.step())
	}
	return d
}

func TestADescentOnEveryRowIsTheExactSolution(t *testing.T) {
	p := problem(300)
	exact, _, err := p.Exact(&linalg.Cholesky[float64]{})
	testkit.Must(t, err)
	d := descend(t, p, 300, 2)
	testkit.Near(t, "a prediction", predict(p, d.Alpha(), 7), predict(p, exact, 7), 1e-3)
}

func TestADescentOnFewCentresConverges(t *testing.T) {
	d := descend(t, problem(2000), 50, 40)
	testkit.AtMost(t, "the residual", max(slices.Max(d.Residual.Data), -slices.Min(d.Residual.Data)), 1e-3)
}

func TestAFactorisationEndsWhenItIsToldTo(t *testing.T) {
	var asked atomic.Int64
	_, _, err := problem(600).Exact(&linalg.Cholesky[float64]{Continue: func() error {
		if asked.Add(1) > 10 {
			return errors.New("enough")
		}
		return nil
	}})
	testkit.Fails(t, err, "enough")
}
