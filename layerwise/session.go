package layerwise

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

// A session is the data of one training run, and what its stages share.
// Rows are numbered through the training data, then through any separate validation data.
type session struct {
	Options
	input *source
	rows  int
	// training is in random order, so its first rows serve as a sample.
	training, validation []int

	classes         []string
	labels          []int
	targets         []float64 // regression: standardised, a row after another
	mean, deviation []float64
	schema          *dataset.Schema
	room            int64 // bytes left for caches
	caches          []*source
	checkpoint      *checkpoint
}

func newSession(data *dataset.Set, dt tensor.Dtype, options Options) (*session, error) {
	s := &session{Options: options, classes: data.ClassNames(), schema: data.Schema}
	x, err := s.add(data, dt)
	if err != nil {
		return nil, err
	}
	var separate []byte
	if options.Validation != nil {
		if separate, err = s.addValidation(data, dt); err != nil {
			return nil, errors.Wrap(err, "the validation data")
		}
	}
	s.input = stored(dt, dense.RowShape(data.X), x, separate)
	if err := cmp.Or(s.split(data), s.checkWeights()); err != nil {
		return nil, err
	}
	s.standardizeTargets()
	if s.Memory < 0 {
		return nil, errors.Errorf("Memory is %d, but must be positive", s.Memory)
	}
	// The collector lets the heap grow to twice what is live, and graphs and samples need room too.
	s.room = s.budget() - 2*int64(len(x)+len(separate)) - min(s.budget()/4, 512<<20)
	s.checkpoint, err = openCheckpoint(s, x, separate)
	return s, err
}

func (s *session) budget() int64 { return cmp.Or(s.Memory, 3584<<20) }

// add takes in a set's labels or targets, and returns its rows.
func (s *session) add(data *dataset.Set, dt tensor.Dtype) ([]byte, error) {
	x, err := dense.Contiguous(data.X)
	if err != nil {
		return nil, err
	}
	if s.rows += data.Len(); s.classes != nil {
		s.labels = append(s.labels, data.Labels...)
		return dense.As(dt, x).Raw, nil
	}
	targets, err := dense.Contiguous(data.Targets)
	if err != nil {
		return nil, errors.Wrap(err, "its targets")
	}
	s.targets = append(s.targets, dense.Float64s(targets)...)
	return dense.As(dt, x).Raw, nil
}

func (s *session) addValidation(data *dataset.Set, dt tensor.Dtype) ([]byte, error) {
	v, outputs := s.Validation, s.outputs()
	raw, err := s.add(v, dt)
	switch {
	case err != nil:
		return nil, err
	case s.Holdout != 0:
		return nil, errors.New("Holdout does not apply when Validation is given")
	case !slices.Equal(dense.RowShape(v.X), dense.RowShape(data.X)):
		return nil, errors.Errorf("its rows have shape %v, but the training data's have %v", v.X.Shape()[1:], data.X.Shape()[1:])
	case dense.FirstNonFinite(dense.Over(dt, raw, v.X.Shape()...)) >= 0 || compute.FirstNonFinite(s.targets) >= 0:
		return nil, errors.New("it holds NaN or infinity")
	case s.classes == nil && len(s.targets) != s.rows*outputs, s.classes != nil && len(s.labels) != s.rows:
		return nil, errors.New("it needs labels or targets for every row, like the training data's")
	}
	for i := data.Len(); i < len(s.labels); i++ {
		if label := s.labels[i]; label >= 0 && label < len(v.Classes) {
			s.labels[i] = slices.Index(s.classes, v.Classes[label])
		}
		if s.labels[i] < 0 || s.labels[i] >= outputs {
			return nil, errors.Errorf("row %d has a class that the training data lacks", i-data.Len()+1)
		}
	}
	return raw, nil
}

func (s *session) split(data *dataset.Set) error {
	n, rule := data.Len(), holdout.Rule{Validation: s.Validation, Holdout: s.Holdout, Seed: s.Seed}
	if rule.TrainingRows(n) < 2 {
		return errors.Errorf("%d rows less a Holdout of %d leave too few to train on", n, max(0, s.Holdout))
	}
	s.training, s.validation = rule.Split(data)
	s.validation = append(s.validation, count(s.rows)[n:]...)
	rng := rand.New(rand.NewPCG(s.Seed, math.MaxUint64))
	for _, rows := range [][]int{s.training, s.validation} {
		rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	s.coverClasses()
	return nil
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

func (s *session) weight(row int) float64 {
	if s.ClassWeights == nil {
		return 1
	}
	return s.ClassWeights[s.labels[row]]
}

// outputs returns the number of classes or of targets.
func (s *session) outputs() int { return max(len(s.classes), len(s.targets)/s.rows) }

func (s *session) standardizeTargets() {
	if s.classes != nil {
		return
	}
	p, column := s.outputs(), make([]float64, len(s.training))
	for j := range p {
		for i, row := range s.training {
			column[i] = s.targets[row*p+j]
		}
		mean, deviation := stat.PopMeanStdDev(column, nil)
		s.mean, s.deviation = append(s.mean, mean), append(s.deviation, cmp.Or(deviation, 1))
		for at := j; at < len(s.targets); at += p {
			s.targets[at] = (s.targets[at] - mean) / s.deviation[j]
		}
	}
}

// targetsOf returns rows of regression targets, or one-hot rows, on request times their class's weight.
func (s *session) targetsOf(rows []int, weighted bool) *tensor.Dense {
	p := s.outputs()
	values := make([]float64, len(rows)*p)
	for i, row := range rows {
		switch {
		case s.classes == nil:
			copy(values[i*p:], s.targets[row*p:][:p])
		case weighted:
			values[i*p+s.labels[row]] = s.weight(row)
		default:
			values[i*p+s.labels[row]] = 1
		}
	}
	return dense.From(s.input.dtype, values, len(rows), p)
}

func (s *session) report(stage string, p train.Progress) {
	if s.Progress != nil {
		s.Progress(Progress{stage, p})
	}
}

func (s *session) close() {
	for _, cache := range s.caches {
		cache.close()
	}
}

// restoreTargets undoes standardizeTargets.
func (s *session) restoreTargets() {
	for at := range s.targets {
		j := at % len(s.mean)
		s.targets[at] = s.targets[at]*s.deviation[j] + s.mean[j]
	}
	s.mean, s.deviation = nil, slices.Repeat([]float64{1}, len(s.deviation))
}
