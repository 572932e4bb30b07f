package onnx

import (
	"cmp"
	"encoding/json"
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/setting"
)

// Export returns the contents of an ONNX file that predicts what m does.
// A layer or a kernel of your own cannot be exported, and the error names it.
func Export(m *model.Model) (_ []byte, err error) {
	defer func() { err = setting.InCall(err, "onnx.Export") }()
	if m == nil {
		return nil, errors.New("the model is nil")
	}
	spec := m.Spec()
	output, key, names := "probabilities", "classes", spec.Classes
	if spec.Classes == nil {
		output, key, names = "predictions", "targets", m.Schema().LabelNames()
	}
	g := newGraph(spec.Dtype, output, m.Schema().Columns)
	x, err := g.rows(m.Schema(), spec.Shape)
	if err != nil {
		return nil, err
	}
	if spec.Mirrors() {
		x = g.withMirrorImages(x, spec.Shape)
	}
	if x, err = g.sequence(spec.Layers, x, spec.Shape); err != nil {
		return nil, err
	}
	if spec.Mirrors() {
		x = g.mean(g.reshape(x, 2, len(names)))
	}
	g.finish(g.interpret(spec, g.reshape(x, len(names))), len(names))

	list, err := json.Marshal(names)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	file := modelMessage(g.body, key, string(list))
	if len(file) > math.MaxInt32 {
		return nil, errors.Errorf("the file would take %d bytes, and ONNX's limit is 2 GiB", len(file))
	}
	return file, nil
}

// interpret turns the network's outputs into probabilities, or into the targets' units.
func (g *graph) interpret(spec model.Spec, outputs value) value {
	switch {
	case spec.Classes != nil:
		return g.op("Softmax", g.times(outputs, 1/cmp.Or(spec.Temperature, 1)))
	case spec.TargetScale != nil:
		return g.op("Add", g.op("Mul", outputs, g.doubles(spec.TargetScale)), g.doubles(spec.TargetMean))
	}
	return outputs
}
