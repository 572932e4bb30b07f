package tabular

import (
	"iter"

	"github.com/mercer/mercer/internal/engine/simd"
)

// inner returns the weighted sum of the inner products of two matrices' rows.
func inner(a, b matrix, weights []float64) (sum float64) {
	for i, weight := range weights {
		sum += weight * float64(simd.For[float32]().Dot(a.Row(i), b.Row(i)))
	}
	return sum
}

// blend gives the ensembles the shares, none negative, under which their predictions best fit the scored rows.
func (f *fitting) blend(ensembles []*ensemble) {
	const sweeps, priorRows = 200, 30
	n, targets, weights := len(ensembles), f.scored.targets(f.scaling), f.scored.Weights
	// A prior holds the shares near equal, as firmly as a few rows would.
	prior := priorRows * inner(targets, targets, weights) / float64(len(weights))
	gram, wanted, shares := make([]float64, n*n), make([]float64, n), make([]float64, n)
	for i, e := range ensembles {
		for j, other := range ensembles {
			gram[i*n+j] = inner(e.predicted, other.predicted, weights)
		}
		gram[i*n+i] += prior
		wanted[i] = inner(e.predicted, targets, weights) + prior/float64(n)
	}
	// Coordinate descent keeps to the bound and gives exact zeros, which drop machines. gonum has no method with bounds.
	for range sweeps {
		for i, e := range ensembles {
			if gram[i*n+i] > 0 {
				missing := wanted[i] - simd.For[float64]().Dot(gram[i*n:][:n], shares)
				shares[i] = max(0, shares[i]+missing/gram[i*n+i])
				e.share = float32(shares[i])
			}
		}
	}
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
