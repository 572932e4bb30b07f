package model

import (
	"math"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/forward"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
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

	Schema *dataset.Schema // reads files; nil takes their numbers by position
	Stages []Stage         // what training achieved
}

// A Stage is a part of training, and what it achieved.
type Stage struct {
	Name string
	// Layers is how many of the model's layers, from the input, lead to the output that the stage scored.
	Layers int
	// Kernel scored a hidden stage. It is nil for a stage that ends at the model's output.
	Kernel kernel.Kernel

	// Validated says that the three figures below come from validation rows. Otherwise they come from training rows.
	Validated bool
	Loss      float64 // without any penalty
	Alignment float64 // of a hidden stage's Gram matrix with the ideal one; 1 is perfect
	Error     float64 // of an output stage: the fraction of rows misclassified, or the root-mean-square error

	Curve    []Epoch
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
}

// New makes a model of layers that have their weights. It takes the layers over: they must not change afterwards.
func New(spec Spec) (*Model, error) {
	if spec.Dtype.Type == nil {
		spec.Dtype = tensor.Float32
	}
	if len(spec.Layers) == 0 || len(spec.Shape) == 0 || slices.Min(spec.Shape) < 1 || !dense.IsFloat(spec.Dtype) {
		return nil, errors.Errorf("model: needs layers, an input shape and a float dtype, but has %d, %v and %v", len(spec.Layers), spec.Shape, spec.Dtype)
	}
	network, err := forward.Frozen(spec.Layers, spec.Dtype, spec.Shape)
	if err == nil {
		err = spec.check(dense.Size(network.Shape()))
	}
	if err != nil {
		return nil, errors.Wrap(err, "model")
	}
	return &Model{spec, network}, nil
}

func (s *Spec) check(outputs int) error {
	switch {
	case s.Classes != nil && len(s.Classes) != outputs:
		return errors.Errorf("the network has %d outputs for %d classes", outputs, len(s.Classes))
	case len(s.TargetMean) != len(s.TargetScale) || s.TargetMean != nil && (s.Classes != nil || len(s.TargetMean) != outputs):
		return errors.Errorf("TargetMean and TargetScale need one value for each of a regression's %d outputs", outputs)
	case !(s.Temperature >= 0) || math.IsInf(s.Temperature, 0):
		return errors.Errorf("Temperature is %v, but must be positive", s.Temperature)
	case slices.ContainsFunc(s.Stages, func(stage Stage) bool { return stage.Layers < 1 || stage.Layers > len(s.Layers) }):
		return errors.Errorf("a stage ends outside the %d layers", len(s.Layers))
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

// Spec returns what the model consists of. It shares the model's memory, and must not be changed.
func (m *Model) Spec() Spec { return m.spec }

// Classes returns the names of a classifier's classes, or nil.
func (m *Model) Classes() []string { return slices.Clone(m.spec.Classes) }

// Stages returns what each stage of training achieved.
func (m *Model) Stages() []Stage { return slices.Clone(m.spec.Stages) }

// Schema returns the means to read a file as the model's training data was read.
func (m *Model) Schema() *dataset.Schema {
	if m.spec.Schema != nil {
		return m.spec.Schema
	}
	targets := 0
	if m.spec.Classes == nil {
		targets = dense.Size(m.network.Shape())
	}
	return dataset.NumericSchema(m.spec.Shape, m.spec.Classes, targets)
}
