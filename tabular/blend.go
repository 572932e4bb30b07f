package tabular

import (
	"iter"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/holdout"
	"gonum.org/v1/gonum/floats"
)

// inner returns the weighted sum of the inner products of two matrices' rows.
func inner(a, b matrix, weights []float64) (sum float64) {
	for i, weight := range weights {
		sum += weight * float64(simd.For[float32]().Dot(a.Row(i), b.Row(i)))
	}
	return sum
}

// blend gives the ensembles the shares, none negative, under which their predictions best fit the scored rows.
// A few groups or stretches of time can favour one by luck, so it also notes what the blend gains from having seen each.
func (f *fitting) blend(ensembles []*ensemble) {
	const folds = 5
	targets, fit := f.scored.targets(f.scaling), f.sharesOfRows
	if f.Regime == holdout.LaterDates {
		fit = sharesOfForecasts
	}
	for i, share := range fit(ensembles, targets, f.scored.Weights) {
		ensembles[i].share = float32(share)
	}
	blocks := f.scored.blocks()
	f.luck = zeros(targets.Rows, targets.Cols)
	for fold := 0; fold < folds && f.Regime != holdout.NewRows; fold++ {
		weights := slices.Clone(f.scored.Weights)
		inside := slices.DeleteFunc(dense.Indices(len(blocks)), func(row int) bool { return blocks[row]%folds != fold })
		if len(inside) == len(blocks) {
			break
		}
		for _, row := range inside {
			weights[row] = 0
		}
		for i, share := range fit(ensembles, targets, weights) {
			for _, row := range inside {
				add(f.luck.Band(row, 1), ensembles[i].share-float32(share), ensembles[i].predicted.Band(row, 1))
			}
		}
	}
}

// sharesOfRows has a prior that holds the shares near equal, as firmly as a few rows would.
func (f *fitting) sharesOfRows(ensembles []*ensemble, targets matrix, weights []float64) []float64 {
	const priorRows = 30
	spread := inner(targets, targets, weights)
	if f.all.groups != nil { // an ensemble can then be many times worse than the best, and must be free to drop out
		_, least := residualsOf(ensembles, targets, weights)
		spread = min(spread, 2*least)
	}
	n, prior := len(ensembles), priorRows*spread/float64(len(weights))
	parts, wanted := make([]matrix, n), make([]float64, n)
	for i, e := range ensembles {
		parts[i], wanted[i] = e.predicted, inner(e.predicted, targets, weights)+prior/float64(n)
	}
	return nonNegativeFit(parts, weights, prior, wanted)
}

// sharesOfForecasts add up to 1. Any others would pull towards the targets' mean, which has seen the future.
// A few forecasts say little, however many rows they have, so the prior is a part of the best one's whole error.
func sharesOfForecasts(ensembles []*ensemble, targets matrix, weights []float64) []float64 {
	const priorShare = 0.1
	residuals, least := residualsOf(ensembles, targets, weights)
	shares := nonNegativeFit(residuals, weights, priorShare*least+1e-12, slices.Repeat([]float64{1}, len(ensembles)))
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

// residualsOf returns each ensemble's, and the least of their squared errors.
func residualsOf(ensembles []*ensemble, targets matrix, weights []float64) (residuals []matrix, least float64) {
	residuals, least = make([]matrix, len(ensembles)), math.Inf(1)
	for i, e := range ensembles {
		residuals[i] = simd.CopyAs[float32](targets)
		add(residuals[i], -1, e.predicted)
		least = min(least, inner(residuals[i], residuals[i], weights))
	}
	return residuals, least
}

// nonNegativeFit minimises sᵀ(G + prior·I)s − 2·wantedᵀs, where G holds the parts' inner products.
// Coordinate descent keeps to the bound and gives exact zeros, which drop machines. gonum has no method with bounds.
func nonNegativeFit(parts []matrix, weights []float64, prior float64, wanted []float64) []float64 {
	const sweeps = 200
	gram, shares := simd.Zeros[float64](len(parts), len(parts)), make([]float64, len(parts))
	for i, part := range parts {
		for j, other := range parts {
			gram.Row(i)[j] = inner(part, other, weights)
		}
		gram.Row(i)[i] += prior
	}
	for range sweeps {
		for i := range shares {
			if row := gram.Row(i); row[i] > 0 {
				shares[i] = max(0, shares[i]+(wanted[i]-floats.Dot(row, shares))/row[i])
			}
		}
	}
	return shares
}

// mix returns the blend of the ensembles' predictions for the scored rows.
func mix(ensembles []*ensemble) matrix {
	mixed := zeros(ensembles[0].predicted.Rows, ensembles[0].predicted.Cols)
	for _, e := range ensembles {
		add(mixed, e.share, e.predicted)
	}
	return mixed
}

// sharesOfMachines yields each machine that has a share in the blend.
func sharesOfMachines(ensembles []*ensemble) iter.Seq2[*machine, float32] {
	return func(yield func(*machine, float32) bool) {
		for _, e := range ensembles {
			for _, m := range e.machines {
				if e.share > 0 && !yield(m, e.share/float32(len(e.machines))) {
					return
				}
			}
		}
	}
}
