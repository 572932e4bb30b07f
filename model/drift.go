package model

import (
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/stat/distuv"
	"gorgonia.org/tensor"
)

// A Drift tells whether some rows, taken together, are unlike those that a model was trained on. [Model.NewDrift] makes one.
type Drift struct {
	// Rows have been added, and Strange of them have a novelty above [Strange].
	Rows, Strange int

	model         *Model
	sums, squares []float64 // of each feature, as the lowest probe scales it
}

// NewDrift returns an empty tally, for one goroutine.
func (m *Model) NewDrift() *Drift { return &Drift{model: m} }

// Add counts the rows of x, given their predictions with [Extras.Novelty].
func (d *Drift) Add(x *tensor.Dense, predictions []Prediction) error {
	spec := &d.model.spec
	if spec.Detector == nil {
		return setting.InCall(ErrNoNovelty, "model.Drift")
	}
	if x == nil || dense.Size(x.Shape()) != len(predictions)*dense.Size(spec.Shape) || len(predictions) > 0 && predictions[0].Novelty == 0 {
		return errors.New("model.Drift: it takes a prediction for each row of x, made with Extras.Novelty")
	}
	if probe := &spec.Detector.Probes[0]; probe.Layers == 0 && len(spec.Shape) == 1 {
		x, err := spec.rows(x)
		if err != nil {
			return setting.InCall(err, "model.Drift")
		}
		if d.sums == nil {
			d.sums, d.squares = make([]float64, spec.Shape[0]), make([]float64, spec.Shape[0])
		}
		probe.AddMoments(d.sums, d.squares, x)
	}
	for _, p := range predictions {
		if d.Rows++; p.Novelty > Strange {
			d.Strange++
		}
	}
	return nil
}

// Found reports whether far more rows are strange than chance would give: so many that, if twice the usual share
// of such rows were strange, one sample in a thousand would have them. A model of few rows takes more.
func (d *Drift) Found() bool {
	const usual, chance = 1 - Strange, 0.001
	if d.Strange == 0 {
		return false
	}
	tolerated := max(2*usual, usual+3*math.Sqrt(usual*Strange/float64(d.model.spec.Detector.Rows)))
	return distuv.Binomial{N: float64(d.Rows), P: tolerated}.Survival(float64(d.Strange-1)) < chance
}

// Moved returns the columns of a table whose mean or deviation has clearly changed, those that moved most first.
// Rows can be strange with none, if each value is usual and their combinations are not.
func (d *Drift) Moved() (names []string) {
	// A move is the squared Wasserstein distance between two normal distributions, in training's variances.
	const clearMove, noise, leastVariance = 0.3 * 0.3, 12, 1e-3
	if d.sums == nil {
		return nil
	}
	detector, rows := d.model.spec.Detector, float64(d.Rows)
	spreads, moves := dense.Float64s(detector.Probes[0].Spread), make([]float64, len(d.model.columns))
	for i, c := range d.model.columns {
		var variance float64
		for j := c.from; j < c.to; j++ {
			mean := d.sums[j] / rows
			wider := math.Sqrt(max(0, d.squares[j]/rows-mean*mean)) - spreads[j]
			moves[i], variance = moves[i]+mean*mean+wider*wider, variance+spreads[j]*spreads[j]
		}
		moves[i] /= max(variance, leastVariance)
	}
	for _, i := range dense.GreatestFirst(moves) {
		if moves[i] > clearMove+noise/rows+noise/float64(detector.Rows) {
			names = append(names, d.model.columns[i].Name)
		}
	}
	return names
}
