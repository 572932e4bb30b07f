package conformal

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// A Horizon says how a forecast's error grows past the last training row. Its JSON names are the format.
type Horizon struct {
	Feature int     `json:"feature"` // that holds the time
	Last    float64 `json:"last"`
	// Length is how far ahead validation looked. Over that, the error's variance grows by Growth times itself.
	Length float64 `json:"length"`
	Growth float64 `json:"growth"`
}

// widening is 1 at the last training row. The variance grows in a line, as a random walk's does,
// and then faster, since nothing is known of what lies far past Length.
func (h *Horizon) widening(ahead float64) float64 {
	const doubtful = 4 // lengths
	u := max(0, ahead) / h.Length
	return math.Sqrt((1 + h.Growth*u) * (1 + u*u/(doubtful*doubtful)))
}

func (h *Horizon) at(x *tensor.Dense, row int) float64 {
	if h == nil {
		return 1
	}
	return h.widening(dense.At(x, row, h.Feature) - h.Last)
}

// fit returns a copy with its Length, and the Growth under which some residuals' sizes are likeliest.
// It takes that widening out of them.
func (h *Horizon) fit(sizes *mat.Dense, ahead []float64) *Horizon {
	const least, most = 0.25, 16
	rows, targets := sizes.Dims()
	trial := Horizon{Feature: h.Feature, Last: h.Last, Length: slices.Max(ahead), Growth: least}
	best, lowest := trial, math.Inf(1)
	for ; trial.Growth <= most; trial.Growth *= 2 {
		cost, totals := 0.0, make([]float64, targets)
		for i, distance := range ahead {
			cost += math.Log(trial.widening(distance)) / float64(rows)
			floats.AddScaled(totals, 1/trial.widening(distance), sizes.RawRowView(i))
		}
		for _, total := range totals { // of a Laplace distribution, at its best scale
			cost += math.Log(total+math.SmallestNonzeroFloat64) / float64(targets)
		}
		if cost < lowest {
			best, lowest = trial, cost
		}
	}
	sizes.Apply(func(i, _ int, size float64) float64 { return size / best.widening(ahead[i]) }, sizes)
	return &best
}
