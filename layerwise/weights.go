package layerwise

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"gonum.org/v1/gonum/floats"
)

// rowWeights scales a set's weights so that those above 0 have a mean of 1.
func rowWeights(data *dataset.Set) []float64 {
	if data.Weights == nil {
		return slices.Repeat([]float64{1}, data.Len())
	}
	counted := floats.Count(func(w float64) bool { return w > 0 }, data.Weights)
	return floats.ScaleTo(make([]float64, len(data.Weights)), float64(counted)/floats.Sum(data.Weights), data.Weights)
}

func (s *session) checkWeights() error {
	if s.ClassWeights == nil {
		return nil
	}
	if len(s.ClassWeights) != len(s.classes) {
		return errors.Errorf("ClassWeights has %d values for %d classes", len(s.ClassWeights), len(s.classes))
	}
	if slices.ContainsFunc(s.ClassWeights, func(w float64) bool { return !(w > 0) || math.IsInf(w, 0) }) {
		return errors.Errorf("ClassWeights is %v, but each must be positive and finite", s.ClassWeights)
	}
	return nil
}

// weight returns how much a row counts: its own weight times its class's.
func (s *session) weight(row int) float64 { return s.weights[row] * s.classWeight(row) }

func (s *session) classWeight(row int) float64 {
	if s.ClassWeights == nil {
		return 1
	}
	return s.ClassWeights[s.labels[row]]
}

func (s *session) sumOfWeights(rows []int) (sum float64) {
	for _, row := range rows {
		sum += s.weights[row]
	}
	return sum
}

// dropWeightless leaves out the rows of weight 0, so that they do not become centres or set a scale either.
func (s *session) dropWeightless() error {
	weightless := func(row int) bool { return s.weights[row] == 0 }
	s.training, s.validation = slices.DeleteFunc(s.training, weightless), slices.DeleteFunc(s.validation, weightless)
	if len(s.training) < 2 {
		return errors.New("fewer than two training rows have a weight above 0")
	}
	return nil
}

// A draw deals out rows as often as their weights say. That honours the weights in any loss, even a user's loss of pairs.
type draw struct {
	rows       []int
	cumulative []float64 // nil if the weights are all alike
}

func (s *session) newDraw(rows []int) draw {
	d := draw{rows: rows}
	if !slices.ContainsFunc(rows, func(row int) bool { return s.weights[row] != s.weights[rows[0]] }) {
		return d
	}
	var sum float64
	for _, row := range rows {
		sum += s.weights[row]
		d.cumulative = append(d.cumulative, sum)
	}
	return d
}

// row returns the row at a place. The places lie at even steps along the weights, from an offset between 0 and 1.
func (d draw) row(place int, offset float64) int {
	if d.cumulative == nil {
		return d.rows[place]
	}
	n := len(d.rows)
	at, _ := slices.BinarySearch(d.cumulative, (float64(place)+offset)/float64(n)*d.cumulative[n-1])
	return d.rows[min(at, n-1)]
}

// inProportion returns as many rows as it is given, each as often as its weight says.
func (s *session) inProportion(rows []int) []int {
	d := s.newDraw(rows)
	if d.cumulative == nil {
		return rows
	}
	drawn := rand.New(rand.NewPCG(s.Seed, 3)).Perm(len(rows)) // so that a row's repeats do not fill one batch
	for i, place := range drawn {
		drawn[i] = d.row(place, 0.5)
	}
	return drawn
}
