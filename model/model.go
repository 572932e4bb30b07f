package model

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/conformal"
	"github.com/mercer/mercer/internal/decision"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/tensor"
)

// A Spec is everything that a model consists of.
type Spec struct {
	Layers []nodes.Layer
	Shape  []int        // of one row of input
	Dtype  tensor.Dtype // of the weights; the zero value is float32

	// Classes names the outputs of a classifier, whose probabilities are softmax(outputs / Temperature).
	Classes     []string
	Temperature float64 // 0 is 1
	// Without classes, the model predicts outputs·TargetScale + TargetMean. Nil leaves the outputs as they are.
	TargetMean, TargetScale []float64
	// Where TargetUnit is above 0, the prediction is TargetUnit·sinh of that: the target was fitted on a logarithmic scale.
	TargetUnit []float64
	// NonNegative marks the targets whose predictions and bounds are cut off at 0.
	NonNegative []bool

	Schema *dataset.Schema // reads files; nil takes their numbers by position
	Stages []Stage         // what training achieved
	// Validations say what to expect on new rows. Like Calibration, they hold only for these weights.
	Validations []Validation

	// Ranges says where training's values lay in each feature, or each channel of an image. [Spec.Observe] sets it.
	// It is nil where the Schema has the ranges of a table's columns.
	Ranges []dataset.Range
	// Calibration gives a regression its intervals. It holds only for these weights: drop it if you change them.
	Calibration *Calibration
	// Detector gives rows their novelty. [New] drops it if the layers beneath its probes have changed.
	Detector *Detector
	// Decision turns a classifier's probabilities into a class; nil takes the likeliest. It holds only for these weights.
	Decision *Decision
	// Background holds the rows that [Model.Explain] compares a row with. Training makes some up, and copies none of its own.
	Background *tensor.Dense
}

// A Stage is a part of training, and what it achieved.
type Stage struct {
	Name string
	// Layers is how many of the model's layers, from the input, lead to the output that the stage scored.
	Layers int
	// Kernel scored a hidden stage. It is nil where predictions were scored: the model's own, or a head's.
	Kernel kernel.Kernel
	// Headed says that a hidden stage was scored through a head, since thrown away. Kernel and the figures below are the head's.
	Headed bool
	// Readout says that the stage's last layer was not trained, but fitted afterwards to turn the trained outputs into scores.
	Readout bool

	// Validated says that the three figures below come from validation rows. Otherwise they come from training rows.
	Validated bool
	Loss      float64 // without any penalty
	Alignment float64 // of a hidden stage's Gram matrix with the ideal one; 1 is perfect
	Error     float64 // of an output stage: the fraction of rows misclassified, or the root-mean-square error

	Curve []Epoch
	// Kept is the epoch, from 1, whose weights the stage ended with. It is −1 if no epoch improved on
	// the weights that the stage was given, and 0 if it is not known.
	Kept     int
	Duration time.Duration // not saved, so that the same seed gives the same file
}

// An Epoch is one point of a learning curve.
type Epoch struct {
	Loss float64 `json:"loss"` // on training rows, with any penalty
	// Validation is a hidden stage's Loss, or an output stage's Error. It is 0 unless the stage is Validated.
	Validation float64 `json:"validation"`
}

// A Model is a trained network. It is safe for concurrent use.
type Model struct {
	spec    Spec
	network *forward.Network
	probed  *forward.Network // gives the detector's distances before the outputs
	columns []column
	mirrors bool
	version int // of its file. A loaded model keeps its own, so that the programs that wrote it can still read it
	// shown returns the copy of the layers that callers see, so that training them further leaves the model as it is.
	shown func() []nodes.Layer
}

// New makes a model of layers that have their weights. It keeps a copy of them, so they may be trained further.
func New(spec Spec) (*Model, error) {
	if spec.Detector != nil && !spec.Detector.Suits(spec.network()) {
		spec.Detector = nil
	}
	spec.Layers, spec.Decision, spec.Background = nodes.Clone(spec.Layers), nodes.Clone(spec.Decision), nodes.Clone(spec.Background)
	return own(spec)
}

// own makes a model of layers that nothing else refers to.
func own(spec Spec) (*Model, error) {
	if spec.Dtype.Type == nil {
		spec.Dtype = tensor.Float32
	}
	if len(spec.Layers) == 0 || len(spec.Shape) == 0 || slices.Min(spec.Shape) < 1 || !dense.IsFloat(spec.Dtype) {
		return nil, errors.Errorf("model: needs layers, an input shape and a float dtype, but has %d, %v and %v", len(spec.Layers), spec.Shape, spec.Dtype)
	}
	network, err := forward.Frozen(spec.Layers, spec.Dtype, spec.Shape)
	if err == nil {
		err = cmp.Or(spec.check(dense.Size(network.Shape())), spec.checkRanges())
	}
	if err == nil && spec.Background != nil {
		spec.Background, err = spec.rows(spec.Background)
		err = errors.Wrap(err, "the Background")
	}
	var probed *forward.Network
	if err == nil && spec.Detector != nil {
		probed, err = network.Sharing(spec.Detector.Beside(spec.Layers))
	}
	if err != nil {
		return nil, setting.InCall(err, "model")
	}
	// A set keeps its schema when it is given another task after it was read.
	if sc, outputs := spec.Schema, dense.Size(network.Shape()); sc != nil && (spec.Classes == nil && sc.Targets != outputs || spec.Classes != nil && sc.Targets > 0) {
		spec.Schema = sc.For(spec.Classes, outputs)
	}
	spec.Ranges = slices.Clone(spec.Ranges)
	shown := sync.OnceValue(func() []nodes.Layer { return nodes.Clone(spec.Layers) })
	return &Model{spec, network, probed, spec.columns(), spec.Mirrors(), formatVersion, shown}, nil
}

func (s *Spec) scaling() task.Scaling {
	return task.Scaling{Mean: s.TargetMean, Scale: s.TargetScale, Unit: s.TargetUnit, NonNegative: s.NonNegative}
}

// outputs returns the number of classes or of targets.
func (m *Model) outputs() int { return dense.Size(m.network.Shape()) }

func (s *Spec) check(outputs int) error {
	switch {
	case s.Classes != nil && len(s.Classes) != outputs:
		return errors.Errorf("the network has %d outputs for %d classes", outputs, len(s.Classes))
	case len(s.TargetMean) != len(s.TargetScale) || s.TargetMean != nil && (s.Classes != nil || len(s.TargetMean) != outputs):
		return setting.Errorf("{TargetMean} and {TargetScale} need one value for each of a regression's %d outputs", outputs)
	case s.TargetUnit != nil && len(s.TargetUnit) != len(s.TargetMean) || s.NonNegative != nil && len(s.NonNegative) != len(s.TargetMean):
		return setting.Errorf("{TargetUnit} and {NonNegative} need one value for each of {TargetMean}")
	case !(s.Temperature >= 0) || math.IsInf(s.Temperature, 0):
		return setting.Invalid("Temperature", s.Temperature, "be positive")
	case slices.ContainsFunc(s.Stages, func(stage Stage) bool { return stage.Layers < 1 || stage.Layers > len(s.Layers) }):
		return errors.Errorf("a stage ends outside the %d layers", len(s.Layers))
	case s.Calibration != nil && (s.Classes != nil || !conformal.Fits(s.Calibration, dense.Size(s.Shape), outputs)):
		return setting.Errorf("the {Calibration} is that of another model")
	case s.Decision != nil && !decision.Fits(s.Decision, len(s.Classes)):
		return setting.Errorf("the {Decision} needs a positive threshold for each of the %d classes", len(s.Classes))
	case s.Detector != nil && !s.Detector.Fits(len(s.Layers)):
		return novelty.ErrMismatch
	case s.Schema == nil:
		return nil
	}
	if err := s.Schema.Validate(); err != nil {
		return err
	}
	if dense.Size(s.Schema.RowShape) != dense.Size(s.Shape) {
		return errors.Errorf("the schema makes rows of shape %v, but the network takes %v", s.Schema.RowShape, s.Shape)
	}
	return nil
}

// Spec returns what the model consists of. Every call shares one copy, so take a nodes.Clone of layers that you will change.
func (m *Model) Spec() Spec {
	spec := m.spec
	spec.Layers, spec.Ranges, spec.Decision = m.shown(), slices.Clone(spec.Ranges), m.Decision()
	return spec
}

// Classes returns the names of a classifier's classes, or nil.
func (m *Model) Classes() []string { return slices.Clone(m.spec.Classes) }

// Stages returns what each stage of training achieved.
func (m *Model) Stages() []Stage { return slices.Clone(m.spec.Stages) }

// Validations returns what to expect on new rows: first for new groups or later dates, where there are such.
// It is empty if training set no row aside.
func (m *Model) Validations() []Validation { return slices.Clone(m.spec.Validations) }

// Schema returns the means to read a file as the model's training data was read.
func (m *Model) Schema() *dataset.Schema {
	if m.spec.Schema != nil {
		return m.spec.Schema
	}
	targets := 0
	if m.spec.Classes == nil {
		targets = m.outputs()
	}
	return dataset.NumericSchema(m.spec.Shape, m.spec.Classes, targets)
}
