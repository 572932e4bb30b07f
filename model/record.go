package model

import (
	"fmt"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/conformal"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// record is a Spec as the file holds it. Its JSON names are the format, and never change.
type record struct {
	Layers      []layerRecord   `json:"layers"`
	Shape       []int           `json:"shape"`
	Dtype       string          `json:"dtype"`
	Classes     []string        `json:"classes,omitempty"`
	Temperature float64         `json:"temperature,omitempty"`
	TargetMean  []float64       `json:"target_mean,omitempty"`
	TargetScale []float64       `json:"target_scale,omitempty"`
	Schema      *dataset.Schema `json:"schema,omitempty"`
	Stages      []stageRecord   `json:"stages,omitempty"`

	TargetUnit  []float64         `json:"target_unit,omitempty"`
	NonNegative []bool            `json:"non_negative,omitempty"`
	Validations []Validation      `json:"validations,omitempty"`
	Calibration *conformal.Record `json:"calibration,omitempty"`
	Detector    *Detector         `json:"novelty,omitempty"`
	Decision    *Decision         `json:"decision,omitempty"`
}

type stageRecord struct {
	Name      string        `json:"name"`
	Layers    int           `json:"layers"`
	Kernel    *kernelRecord `json:"kernel,omitempty"`
	Validated bool          `json:"validated"`
	Loss      float64       `json:"loss"`
	Alignment float64       `json:"alignment"`
	Error     float64       `json:"error"`
	Curve     []Epoch       `json:"curve"`
	Kept      int           `json:"kept,omitempty"`
	Headed    bool          `json:"headed,omitempty"`
	Readout   bool          `json:"readout,omitempty"`
}

// An encoder turns a Spec into its record, and gathers the tensors.
type encoder struct{ tensors map[string]*tensor.Dense }

// A decoder does the reverse.
type decoder struct {
	Loader
	tensors map[string]*tensor.Dense
}

func stagePath(i int) string { return fmt.Sprint("stages.", i, ".kernel") }

func (e encoder) spec(s Spec) (r record, err error) {
	r = record{
		Shape: s.Shape, Dtype: s.Dtype.String(), Classes: s.Classes, Temperature: s.Temperature,
		TargetMean: s.TargetMean, TargetScale: s.TargetScale, Schema: s.Schema,
		TargetUnit: s.TargetUnit, NonNegative: s.NonNegative, Validations: s.Validations,
		Calibration: conformal.Encode(s.Calibration, e.tensors), Detector: s.Detector, Decision: s.Decision,
	}
	for name, t := range s.Detector.Tensors() {
		e.tensors[name] = *t
	}
	if e.ranges(s.Ranges); s.Background != nil {
		e.tensors[backgroundTensor] = s.Background
	}
	if r.Layers, err = e.layers(s.Layers, "layers"); err != nil {
		return r, err
	}
	for i, stage := range s.Stages {
		k, err := e.kernel(stage.Kernel, stagePath(i))
		if err != nil {
			return r, err
		}
		r.Stages = append(r.Stages, stageRecord{
			stage.Name, stage.Layers, k, stage.Validated, stage.Loss, stage.Alignment, stage.Error, stage.Curve,
			stage.Kept, stage.Headed, stage.Readout,
		})
	}
	return r, nil
}

func (d decoder) spec(r record) (s Spec, err error) {
	s = Spec{
		Shape: r.Shape, Classes: r.Classes, Temperature: r.Temperature,
		TargetMean: r.TargetMean, TargetScale: r.TargetScale, Schema: r.Schema, Ranges: d.ranges(),
		TargetUnit: r.TargetUnit, NonNegative: r.NonNegative, Validations: r.Validations, Detector: r.Detector,
		Decision: r.Decision, Background: d.tensors[backgroundTensor],
	}
	for name, t := range s.Detector.Tensors() {
		*t = d.tensors[name]
	}
	if s.Calibration, err = conformal.Decode(r.Calibration, d.tensors); err != nil {
		return s, err
	}
	var known bool
	if s.Dtype, known = map[string]tensor.Dtype{"float32": tensor.Float32, "float64": tensor.Float64}[r.Dtype]; !known {
		return s, errors.Errorf("the dtype %q is unknown", r.Dtype)
	}
	if s.Layers, err = d.layers(r.Layers, "layers"); err != nil {
		return s, err
	}
	for i, stage := range r.Stages {
		k, err := d.kernel(stage.Kernel, stagePath(i))
		if err != nil {
			return s, err
		}
		s.Stages = append(s.Stages, Stage{
			Name: stage.Name, Layers: stage.Layers, Kernel: k, Headed: stage.Headed, Readout: stage.Readout, Validated: stage.Validated,
			Loss: stage.Loss, Alignment: stage.Alignment, Error: stage.Error, Curve: stage.Curve, Kept: stage.Kept,
		})
	}
	return s, nil
}

// These name a Spec's Ranges, as a matrix of float64, and its Background.
const rangesTensor, backgroundTensor = "ranges", "background"

func (e encoder) ranges(ranges []dataset.Range) {
	var bounds []float64
	for _, r := range ranges {
		bounds = append(bounds, r.Low, r.High)
	}
	if bounds != nil {
		e.tensors[rangesTensor] = dense.Of(bounds, len(ranges), 2)
	}
}

func (d decoder) ranges() (ranges []dataset.Range) {
	if t := d.tensors[rangesTensor]; t != nil {
		for bounds := dense.Float64s(t); len(bounds) >= 2; bounds = bounds[2:] {
			ranges = append(ranges, dataset.Range{Low: bounds[0], High: bounds[1]})
		}
	}
	return ranges
}
