package layerwise

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

// A session is the data of one training run, and what its stages share.
// Rows are numbered through the training data, then through any separate validation data.
type session struct {
	Options
	input *source
	held  int64 // the bytes of its rows
	rows  int
	// training is in random order, so its first rows serve as a sample.
	training, validation []int

	classes         []string
	labels          []int
	weights         []float64 // of the rows; their mean is 1
	targets         []float64 // regression: standardised, a row after another
	mean, deviation []float64
	schema          *dataset.Schema
	need, cached    int64 // bytes: what training is expected to take, and what the caches do
	caches          []*source
	checkpoint      *checkpoint
	progress        train.Progress
}

func newSession(data *dataset.Set, dt tensor.Dtype, options Options) (*session, error) {
	s := &session{Options: options, classes: data.ClassNames(), schema: data.Schema}
	x, err := s.add(data, dt)
	if err != nil {
		return nil, err
	}
	blocks := []*tensor.Dense{x}
	var separate []byte
	if options.Validation != nil {
		v, err := s.addValidation(data, dt)
		if err != nil {
			return nil, errors.Wrap(err, "the validation data")
		}
		blocks, separate = append(blocks, v), v.Raw
	}
	s.input, s.held = stored(dt, blocks...), int64(len(x.Raw)+len(separate))
	if err := cmp.Or(s.split(data), s.checkWeights()); err != nil {
		return nil, err
	}
	s.standardizeTargets()
	if s.Memory < 0 {
		return nil, errors.Errorf("Memory is %d, but must be positive", s.Memory)
	}
	s.checkpoint, err = openCheckpoint(s, x.Raw, separate)
	return s, err
}

func (s *session) budget() int64 { return cmp.Or(s.Memory, memory.DefaultBudget) }

// add takes in a set's labels or targets, and returns its rows: in the precision dt, unless they are levels.
func (s *session) add(data *dataset.Set, dt tensor.Dtype) (*tensor.Dense, error) {
	x, err := dense.Stored(data.X)
	if err != nil {
		return nil, err
	}
	if !dense.HoldsLevels(x) {
		x = dense.As(dt, x)
	}
	s.rows += data.Len()
	s.weights = append(s.weights, rowWeights(data)...)
	if s.classes != nil {
		s.labels = append(s.labels, data.Labels...)
		return x, nil
	}
	targets, err := dense.Contiguous(data.Targets)
	if err != nil {
		return nil, errors.Wrap(err, "its targets")
	}
	s.targets = append(s.targets, dense.Float64s(targets)...)
	return x, nil
}

func (s *session) addValidation(data *dataset.Set, dt tensor.Dtype) (*tensor.Dense, error) {
	v, outputs := s.Validation, s.outputs()
	x, err := s.add(v, dt)
	switch {
	case err != nil:
		return nil, err
	case v.Weights != nil && (len(v.Weights) != v.Len() || !(floats.Min(s.weights) >= 0) || simd.FirstNonFinite(s.weights) >= 0):
		return nil, errors.New("it needs a finite weight for every row, none of them negative and not all 0")
	case s.Holdout != 0:
		return nil, errors.New("Holdout does not apply when Validation is given")
	case !slices.Equal(dense.RowShape(v.X), dense.RowShape(data.X)):
		return nil, errors.Errorf("its rows have shape %v, but the training data's have %v", v.X.Shape()[1:], data.X.Shape()[1:])
	case !dense.HoldsLevels(x) && dense.FirstNonFinite(x) >= 0 || simd.FirstNonFinite(s.targets) >= 0:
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
	return x, nil
}

func (s *session) split(data *dataset.Set) error {
	n, rule := data.Len(), holdout.Rule{Validation: s.Validation, Holdout: s.Holdout, Seed: s.Seed}
	if rule.TrainingRows(n) < 2 {
		return errors.Errorf("%d rows less a Holdout of %d leave too few to train on", n, max(0, s.Holdout))
	}
	s.training, s.validation = rule.Split(data)
	s.validation = append(s.validation, dense.Indices(s.rows)[n:]...)
	if err := s.dropWeightless(); err != nil {
		return err
	}
	rng := rand.New(rand.NewPCG(s.Seed, math.MaxUint64))
	for _, rows := range [][]int{s.training, s.validation} {
		rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	s.coverClasses()
	return nil
}

// outputs returns the number of classes or of targets.
func (s *session) outputs() int { return max(len(s.classes), len(s.targets)/s.rows) }

func (s *session) standardizeTargets() {
	if s.classes != nil {
		return
	}
	p, column := s.outputs(), make([]float64, len(s.training))
	means, deviations := make([]float64, p), make([]float64, p)
	for j := range p {
		for i, row := range s.training {
			column[i] = s.targets[row*p+j]
		}
		means[j], deviations[j] = stat.PopMeanStdDev(column, nil)
		deviations[j] = cmp.Or(deviations[j], 1)
	}
	s.scaleTargets(means, deviations)
}

func (s *session) scaleTargets(mean, deviation []float64) {
	s.mean, s.deviation = mean, deviation
	for at := range s.targets {
		s.targets[at] = (s.targets[at] - mean[at%len(mean)]) / deviation[at%len(mean)]
	}
}

// targetsOf returns rows of regression targets, or one-hot rows, times a weight.
func (s *session) targetsOf(rows []int, weight func(row int) float64) *tensor.Dense {
	p := s.outputs()
	values := make([]float64, len(rows)*p)
	for i, row := range rows {
		if s.classes == nil {
			copy(values[i*p:], s.targets[row*p:][:p])
		} else {
			values[i*p+s.labels[row]] = weight(row)
		}
	}
	return dense.From(s.input.dtype, values, len(rows), p)
}

func (s *session) report(stage string, p train.Progress) {
	s.progress = p
	if s.Progress != nil {
		s.Progress(Progress{stage, p})
	}
}

// warn repeats the last progress, so that a callback that knows nothing of warnings is not misled.
func (s *session) warn(stage, warning string) {
	p := s.progress
	p.Warning, p.Steps = warning, max(1, p.Steps)
	s.report(stage, p)
}

func (s *session) close() {
	s.checkpoint.writeIfStopped()
	for _, cache := range s.caches {
		cache.close()
	}
}

// restoreTargets undoes scaleTargets.
func (s *session) restoreTargets() {
	for at := range s.targets {
		j := at % len(s.mean)
		s.targets[at] = s.targets[at]*s.deviation[j] + s.mean[j]
	}
	s.mean, s.deviation = nil, slices.Repeat([]float64{1}, len(s.deviation))
}
