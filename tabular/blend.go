package tabular

import (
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

// blend gives the members the shares, none negative, under which their predictions best fit the scored rows.
// A few groups or stretches of time can favour one by luck, so the predictions that it returns for each are under shares that lack it.
func (f *fitting) blend(members []*member) matrix {
	const folds = 5
	targets, fit := f.scored.targets(f.scaling), sharesOfRows
	if f.Regime == holdout.LaterDates {
		fit = sharesOfForecasts
	}
	all := f.stakes(members)
	for i, share := range fit(members, targets, all) {
		members[i].share = float32(share)
	}
	blocks, blended := f.scored.blocks(), zeros(targets.Rows, targets.Cols)
	for _, m := range members {
		add(blended, m.share, m.predicted)
	}
	for fold := 0; fold < folds && f.Regime != holdout.NewRows; fold++ {
		weights := slices.Clone(all)
		inside := slices.DeleteFunc(dense.Indices(len(blocks)), func(row int) bool { return blocks[row]%folds != fold })
		if len(inside) == len(blocks) {
			break
		}
		for _, row := range inside {
			weights[row] = 0
		}
		for i, share := range fit(members, targets, weights) {
			for _, row := range inside {
				add(blended.Band(row, 1), float32(share)-members[i].share, members[i].predicted.Band(row, 1))
			}
		}
	}
	return blended
}

// stakes returns the scored rows' weights in the blend. On a logarithmic scale, an error costs more where the target is large.
// Counting that in full would leave the blend to a few rows, so a row's weight grows as its prediction does, and not as the square.
func (f *fitting) stakes(members []*member) []float64 {
	weights := slices.Clone(f.scored.Weights)
	for j, unit := range f.scaling.Unit {
		for row := 0; unit > 0 && f.scored.Outputs == 1 && row < len(weights); row++ {
			weights[row] *= math.Cosh(f.scaling.Mean[j] + f.scaling.Scale[j]*float64(members[0].predicted.Row(row)[j]))
		}
	}
	floats.Scale(floats.Sum(f.scored.Weights)/floats.Sum(weights), weights)
	return weights
}

// sharesOfRows has a prior that holds the shares near equal, as firmly as a few rows would.
func sharesOfRows(members []*member, targets matrix, weights []float64) []float64 {
	const priorRows = 60
	_, least := residualsOf(members, targets, weights)
	n, prior := len(members), priorRows*least/float64(len(weights))
	parts, wanted := make([]matrix, n), make([]float64, n)
	for i, e := range members {
		parts[i], wanted[i] = e.predicted, inner(e.predicted, targets, weights)+prior/float64(n)
	}
	return nonNegativeFit(parts, weights, prior, wanted)
}

// sharesOfForecasts add up to 1. Any others would pull towards the targets' mean, which has seen the future.
// A few forecasts say little, however many rows they have, so the prior is a part of the best one's whole error.
func sharesOfForecasts(members []*member, targets matrix, weights []float64) []float64 {
	const priorShare = 0.1
	residuals, least := residualsOf(members, targets, weights)
	shares := nonNegativeFit(residuals, weights, priorShare*least+1e-12, slices.Repeat([]float64{1}, len(members)))
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

// residualsOf returns each member's, and the least of their squared errors.
func residualsOf(members []*member, targets matrix, weights []float64) (residuals []matrix, least float64) {
	residuals, least = make([]matrix, len(members)), math.Inf(1)
	for i, e := range members {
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
