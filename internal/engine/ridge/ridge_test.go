package ridge

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gonum.org/v1/gonum/floats"
)

type matrix = simd.Matrix[float64]

func problem(rows int) Problem[float64] {
	rng, points, linear := rand.New(rand.NewPCG(1, 0)), simd.Zeros[float64](rows, 2), simd.Zeros[float64](rows, 1)
	p := Problem[float64]{Kernel: kernel.Laplacian{Sigma: 2}, Ridge: 0.3, Targets: simd.Zeros[float64](rows, 2)}
	for i := range rows {
		a, b, c := rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()
		copy(points.Row(i), []float64{a, b})
		copy(p.Targets.Row(i), []float64{math.Sin(2*a) + c, a*b + 0.1*rng.NormFloat64()})
		linear.Data[i], p.Weights = c, append(p.Weights, 0.5+rng.Float64())
	}
	p.Read = func(from, to int) (matrix, matrix, error) {
		return points.Band(from, to-from), linear.Band(from, to-from), nil
	}
	return p
}

func predict(p Problem[float64], s Solution[float64], row int) []float64 {
	point, linear, _ := p.Read(row, row+1)
	out := floats.ScaleTo(make([]float64, s.Alpha.Cols), linear.Data[0], s.Slopes.Data)
	for i := range s.Centers.Rows {
		value, _ := p.Kernel.At(math.Pow(floats.Distance(point.Data, s.Centers.Row(i), 2), 2))
		floats.AddScaled(out, value, s.Alpha.Row(i))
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
	d := &Descent[float64]{Problem: p, Continue: func(int, int) bool { return true }}
	testkit.Must(t, d.start(centers))
	for range steps {
		testkit.Must(t, d.step())
	}
	return d
}

func TestADescentOnEveryRowIsTheExactSolution(t *testing.T) {
	p := problem(300)
	exact, _, err := p.Exact(&linalg.Cholesky[float64]{})
	testkit.Must(t, err)
	d := descend(t, p, 300, 2)
	testkit.Near(t, "a prediction", predict(p, d.Solution(), 7), predict(p, exact, 7), 1e-3)
}

func TestADescentOnFewCentresConverges(t *testing.T) {
	d := descend(t, problem(2000), 50, 40)
	testkit.AtMost(t, "the residual", max(slices.Max(d.Residual.Data), -slices.Min(d.Residual.Data)), 1e-3)
	testkit.Near(t, "the slopes", d.Solution().Slopes.Data, []float64{1, 0}, 0.05)
}

func TestLeavingOutAGroupOrTheFutureIsFittingWithout(t *testing.T) {
	const rows, origin = 60, 52
	p, cholesky := problem(rows), &linalg.Cholesky[float64]{}
	p.Groups, p.Shared = [][]int{{0, 5, 9}, {52, 53, 54, 55, 56, 57, 58, 59}}, 0.6
	_, leftOut, err := p.Exact(cholesky)
	testkit.Must(t, err)
	missed, targets := cholesky.Forecast(p.Targets, origin, rows), p.Targets
	p.Targets, p.Weights, p.Groups = p.Targets.Band(0, origin), p.Weights[:origin], p.Groups[:1]
	without, _, err := p.Exact(cholesky)
	testkit.Must(t, err)
	for row := origin; row < rows; row++ {
		want := predict(p, without, row)
		testkit.Near(t, "a left-out row", leftOut.Row(row), want, 1e-9)
		testkit.Near(t, "a forecast's residual", missed.Row(row-origin), floats.SubTo(want, targets.Row(row), want), 1e-9)
	}
}
