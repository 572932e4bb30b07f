package onnx

import (
	"cmp"
	"encoding/json"
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/setting"
)

// Export returns the contents of an ONNX file that predicts what m does.
// If m has a Decision, a last output, "label" (N, 1), is the index of the class that it takes.
// A layer or a kernel of your own cannot be exported, and the error names it.
func Export(m *model.Model) ([]byte, error) { return export(m, false) }

// ExportWithNovelty is [Export] with a second output, "novelty" (N, 1), which is that of model.Model.Novelty.
func ExportWithNovelty(m *model.Model) ([]byte, error) { return export(m, true) }

func export(m *model.Model, novelty bool) (_ []byte, err error) {
	defer func() { err = setting.InCall(err, "onnx.Export") }()
	if m == nil {
		return nil, errors.New("the model is nil")
	}
	spec := m.Spec()
	if novelty && !m.HasNovelty() {
		return nil, errors.WithStack(model.ErrNoNovelty)
	}
	output, key, names := "probabilities", "classes", spec.Classes
	if spec.Classes == nil {
		output, key, names = "predictions", "targets", m.Schema().LabelNames()
	}
	outputs := []string{output}
	if novelty {
		outputs = append(outputs, "novelty")
	}
	if spec.Decision != nil {
		outputs = append(outputs, "label")
	}
	g := newGraph(spec.Dtype, outputs, m.Schema().Columns)
	x, err := g.rows(m.Schema(), spec.Shape)
	if err != nil {
		return nil, err
	}
	if x = g.atLeastOne(x, spec.Shape); spec.Mirrors() {
		x = g.withMirrorImages(x, spec.Shape)
	}
	stages, err := g.stages(spec.Layers, x, spec.Shape)
	if err != nil {
		return nil, err
	}
	x = stages[len(spec.Layers)].value
	if spec.Mirrors() {
		x = g.reduce("ReduceMean", g.reshape(x, 2, len(names)))
	}
	x = g.interpret(spec, g.reshape(x, len(names)))
	g.finish(value(output), x, typeDouble, len(names))
	if novelty {
		if err := g.novelty(spec, stages); err != nil {
			return nil, err
		}
	}
	if spec.Decision != nil {
		multiples := g.op("Div", x, g.doubles(spec.Decision.Thresholds))
		g.finish("label", g.node("", "ArgMax", []value{multiples}, intAttribute("axis", 1)), typeInt64, 1)
	}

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
	if spec.Classes != nil {
		return g.op("Softmax", g.times(outputs, 1/cmp.Or(spec.Temperature, 1)))
	}
	if spec.TargetScale != nil {
		outputs = g.op("Add", g.op("Mul", outputs, g.doubles(spec.TargetScale)), g.doubles(spec.TargetMean))
	}
	if spec.TargetUnit != nil { // ONNX Runtime has no Sinh for doubles
		z, units := g.op("Min", g.op("Max", outputs, g.scalar(-task.LargestZ)), g.scalar(task.LargestZ)), g.doubles(spec.TargetUnit)
		sinh := g.times(g.op("Sub", g.op("Exp", z), g.op("Exp", g.times(z, -1))), 0.5)
		outputs = g.op("Where", g.op("Greater", units, g.scalar(0)), g.op("Mul", sinh, units), outputs)
	}
	if spec.NonNegative != nil {
		floors := make([]float64, len(spec.NonNegative))
		for j, cut := range spec.NonNegative {
			if !cut {
				floors[j] = -math.MaxFloat64
			}
		}
		outputs = g.op("Max", outputs, g.doubles(floors))
	}
	return outputs
}
