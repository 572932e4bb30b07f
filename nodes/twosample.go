package nodes

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// TwoSampleTest asks whether the rows of x and of y come from one distribution. It returns their [MMD], and its p-value:
// the share of 1000 divisions of all the rows, this one and 999 at random, whose MMD is as large. The rows must be independent.
//
// A nil kernel is Gaussian, with σ half the median distance, and a kernel.Relative is resolved on both samples. Either
// takes every feature in its own unit, so standardise a table first. The time grows with the square of the rows.
func TwoSampleTest(ctx context.Context, k kernel.Kernel, x, y *tensor.Dense, seed uint64) (mmd, pValue float64, err error) {
	const rounds, divisions = 8, 125
	defer func() { err = setting.InCall(err, "nodes.TwoSampleTest") }()
	all, err := pool(x, y)
	if err != nil {
		return 0, 0, err
	}
	rng, n := random.New(seed, random.Sample), dense.Len(x)
	s := start(dense.Select(all, rng.Perm(dense.Len(all))), rng)
	if s.resolve(&k, kernel.Gaussian{Sigma: 0.5}); s.err != nil {
		return 0, 0, s.err
	}
	// A column marks the rows that one division puts in the first sample. The last marks them all.
	marks, order := simd.Zeros[float64](dense.Len(all), divisions+1), dense.Indices(dense.Len(all))
	sums, err := compileSums(k, all, dense.Of(marks.Data, marks.Rows, marks.Cols))
	if err != nil {
		return 0, 0, err
	}
	for _, row := range order {
		marks.Row(row)[divisions] = 1
	}
	var statistics, diagonal []float64
	for range rounds {
		for j := range divisions {
			for place, row := range order {
				if marks.Row(row)[j] = 0; place < n {
					marks.Row(row)[j] = 1
				}
			}
			random.Shuffle(order, rng)
		}
		results, err := sums.Run()
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return 0, 0, errors.WithStack(err)
		}
		diagonal = results[1].Float64s()
		statistics = append(statistics, discrepancies(marks, dense.Matrix[float64](results[0]), diagonal, n)...)
	}
	if simd.FirstNonFinite(statistics) >= 0 {
		return 0, 0, errors.New("the kernel overflows on these rows")
	}
	const rounding = 1e-12 // divisions that tie must count
	mmd = statistics[0]
	least := mmd - rounding*floats.Norm(diagonal, math.Inf(1))
	return mmd, float64(floats.Count(func(other float64) bool { return other >= least }, statistics)) / float64(len(statistics)), nil
}

// pool returns the flattened rows of x and then of y, in float64.
func pool(x, y *tensor.Dense) (*tensor.Dense, error) {
	x, xErr := checkSample(x)
	y, yErr := checkSample(y)
	switch err := cmp.Or(errors.Wrap(xErr, "x"), errors.Wrap(yErr, "y")); {
	case err != nil:
		return nil, err
	case dense.RowSize(x) != dense.RowSize(y) || min(dense.Len(x), dense.Len(y)) < 2:
		return nil, errors.Errorf("x and y need 2 or more rows each, of one size, but have shapes %v and %v", x.Shape(), y.Shape())
	}
	return dense.Of(slices.Concat(dense.Float64s(x), dense.Float64s(y)), dense.Len(x)+dense.Len(y), dense.RowSize(x)), nil
}

// compileSums returns the program that gives K·marks and K's diagonal, where K is k's matrix on some rows.
func compileSums(k kernel.Kernel, rows, marks *tensor.Dense) (p *program.Program, err error) {
	err = replay.Build(func() error {
		g := gorgonia.NewGraph()
		x := replay.Variable(g, "x", rows)
		sums, sumsErr := Expand(k, x, x, replay.Variable(g, "marks", marks))
		diagonal, diagonalErr := Paired(k, x, x)
		if err := cmp.Or(sumsErr, diagonalErr); err != nil {
			return err
		}
		p = program.Compile(nil, gorgonia.Nodes{sums, diagonal}, nil)
		return nil
	})
	return p, err
}

// discrepancies returns the MMD of each division, whose first sample has so many rows.
func discrepancies(marks, sums simd.Matrix[float64], diagonal []float64, first int) []float64 {
	last, n, m := marks.Cols-1, float64(first), float64(marks.Rows-first)
	statistics := make([]float64, last)
	for row, self := range diagonal {
		for j, mark := range marks.Row(row)[:last] {
			withFirst, withSecond := sums.Row(row)[j], sums.Row(row)[last]-sums.Row(row)[j]
			if mark == 1 {
				statistics[j] += (withFirst-self)/(n*(n-1)) - 2*withSecond/(n*m)
			} else {
				statistics[j] += (withSecond - self) / (m * (m - 1))
			}
		}
	}
	return statistics
}
