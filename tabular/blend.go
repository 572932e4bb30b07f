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

// blend gives the teams the shares, none negative, under which their predictions best fit the judged rows.
func (f *fitting) blend(teams []*team) {
	const sweeps, priorRows = 200, 30
	n, targets, weights := len(teams), f.judged.targets(f.scaling), f.judged.weights
	// A prior holds the shares near equal, as firmly as a few rows would.
	prior := priorRows * inner(targets, targets, weights) / float64(len(weights))
	gram, wanted, shares := make([]float64, n*n), make([]float64, n), make([]float64, n)
	for i, t := range teams {
		for j, other := range teams {
			gram[i*n+j] = inner(t.judged, other.judged, weights)
		}
		gram[i*n+i] += prior
		wanted[i] = inner(t.judged, targets, weights) + prior/float64(n)
	}
	for range sweeps {
		for i, t := range teams {
			if gram[i*n+i] > 0 {
				missing := wanted[i] - simd.For[float64]().Dot(gram[i*n:][:n], shares)
				shares[i] = max(0, shares[i]+missing/gram[i*n+i])
				t.share = float32(shares[i])
			}
		}
	}
}

// mix returns the blend of the teams' predictions for the judged rows.
func mix(teams []*team) matrix {
	mixed := zeros(teams[0].judged.Rows, teams[0].judged.Cols)
	for _, t := range teams {
		simd.For[float32]().Combine(mixed.Data, 1, mixed.Data, t.share, t.judged.Data)
	}
	return mixed
}

// sharesOfMachines yields each machine that has a share in the blend.
func sharesOfMachines(teams []*team) iter.Seq2[*machine, float32] {
	return func(yield func(*machine, float32) bool) {
		for _, t := range teams {
			for _, m := range t.machines {
				if t.share > 0 && !yield(m, t.share/float32(len(t.machines))) {
					return
				}
			}
		}
	}
}
