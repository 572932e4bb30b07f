package glm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

const rows, centers, bins = 600, 20, 10

// solved fits a machine and a line twice: without the odd rows, and with all.
func solved(t *testing.T, outputs int, logistic bool, cache int) (*Solver, *Machine, Points) {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, 0))
	p := &Problem{Targets: zeros(rows, outputs), Logistic: logistic, Weights: zeros(rows, 2), Continue: func() error { return nil }}
	points, line := Points{zeros(rows, 2), zeros(rows, 1)}, Term{Count: bins, Ordered: true, Variance: 1}
	for i := range rows {
		a, b := rng.Float32(), rng.Float32()
		copy(points.Radial.Row(i), []float32{3 * a, 3 * b})
		points.Linear.Data[i], line.Cells = b, append(line.Cells, 1+int32(a*bins))
		if class := int((a + b + rng.Float32()) / 3 * float32(max(2, outputs))); class < outputs {
			p.Targets.Row(i)[class] = 1
		}
		if copy(p.Weights.Row(i), []float32{float32(1 - i%2), 1}); i%2 == 1 {
			p.Held = append(p.Held, Held{Row: i, Weight: 1})
		}
	}
	first := Points{points.Radial.Band(0, centers), points.Linear.Band(0, centers)}
	all := Rows{rows, device.RowsOf(points.Radial).Read, device.RowsOf(points.Linear).Read}
	d, err := NewDesign(nil, kernel.Laplacian{Sigma: 1}, first, slices.Repeat([][]int{{0}}, centers), all, make([]float32, cache), p.Continue)
	testkit.Must(t, err)
	m := &Machine{Design: d, Ridge: 0.5}
	s := NewSolver(p, make([]float32, outputs), NewAdditive(p, []Term{line}), m)
	testkit.Must(t, s.Run(300, 0))
	return s, m, points
}

func TestEachFitEndsWhereItsGradientVanishes(t *testing.T) {
	for _, c := range []struct {
		outputs  int
		logistic bool
	}{{1, false}, {3, false}, {1, true}, {3, true}} {
		s, m, points := solved(t, c.outputs, c.logistic, 0)
		design := compute.Gram(kernel.Laplacian{Sigma: 1}, points.Radial, m.centers.Radial)
		m.gemm.Multiply(design, 1, points.Linear.N(), m.centers.Linear.T(), 1)
		residuals := zeros(rows, s.Columns())
		s.Expect(residuals, s.Scores)
		for at := range residuals.Data {
			row, column := at/s.Columns(), at%s.Columns()
			residuals.Data[at] = s.Weights.Row(row)[column/c.outputs] * (residuals.Data[at] - s.Targets.Row(row)[column%c.outputs])
		}
		gradient := compute.Product(design.T(), residuals.N())
		m.gemm.Multiply(gradient, float32(m.Ridge), m.gram.N(), s.Coefficients.Band(bins, centers).N(), 1)
		low, high := simd.Extremes(gradient.Data)
		testkit.AtMost(t, "the gradient, which starts near 100", math.Max(float64(high), -float64(low)), 0.05)
	}
}

func TestTheCacheChangesNoBit(t *testing.T) {
	without, _, _ := solved(t, 1, true, 0)
	for _, cached := range []int{300, rows} {
		with, _, _ := solved(t, 1, true, int(CacheBytes(cached, centers, 1)/4))
		testkit.Equal(t, with.Coefficients.Data, without.Coefficients.Data)
	}
}
