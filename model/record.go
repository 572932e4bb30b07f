package model

import (
	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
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
}

const layersPath = "layers"

func newRecord(s Spec, tensors tensorTable) (record, error) {
	layers, err := encodeLayers(s.Layers, layersPath, tensors)
	r := record{layers, s.Shape, s.Dtype.String(), s.Classes, s.Temperature, s.TargetMean, s.TargetScale, s.Schema, nil}
	for _, stage := range s.Stages {
		r.Stages = append(r.Stages, stageRecord{stage.Name, stage.Layers, encodeKernel(stage.Kernel), stage.Validated, stage.Loss, stage.Alignment, stage.Error, stage.Curve})
	}
	return r, err
}

func (r record) spec(d decoder) (s Spec, err error) {
	s = Spec{Shape: r.Shape, Classes: r.Classes, Temperature: r.Temperature, TargetMean: r.TargetMean, TargetScale: r.TargetScale, Schema: r.Schema}
	var known bool
	if s.Dtype, known = map[string]tensor.Dtype{"float32": tensor.Float32, "float64": tensor.Float64}[r.Dtype]; !known {
		return s, errors.Errorf("the dtype %q is unknown", r.Dtype)
	}
	if s.Layers, err = d.layers(r.Layers, layersPath); err != nil {
		return s, err
	}
	for _, stage := range r.Stages {
		k, err := d.kernel(stage.Kernel)
		if err != nil {
			return s, err
		}
		s.Stages = append(s.Stages, Stage{stage.Name, stage.Layers, k, stage.Validated, stage.Loss, stage.Alignment, stage.Error, stage.Curve, 0})
	}
	return s, nil
}
