package onnx

import (
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/mixture"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

// novelty adds that output, from the input of each of the model's layers.
func (g *graph) novelty(spec model.Spec, stages []stage) error {
	var terms []value
	for _, p := range spec.Detector.Probes {
		x, err := g.sequence(p.Pooling(), stages[p.Layers].value, stages[p.Layers].shape)
		if err != nil {
			return err
		}
		distance := g.distance(&p.Mixture, g.reshape(x, dense.Len(p.Axes)))
		terms = append(terms, g.plus(g.times(g.op("Log", g.plus(distance, 1)), p.Power), p.Offset))
	}
	score := g.reduce("ReduceLogSumExp", g.concat(terms))
	if spec.Mirrors() {
		score = g.gather(g.reshape(score, 2), 0)
	}
	g.finish("novelty", g.rank(score, spec.Detector.Knots), typeDouble, 1)
	return nil
}

func (g *graph) distance(m *mixture.Mixture, x value) value {
	stored := func(t *tensor.Dense) value { return g.weights(t, t.Shape()...) }
	if m.Unit {
		x = g.op("Div", x, g.op("Sqrt", g.plus(g.reduce("ReduceSumSquare", x), mixture.LeastSquare)))
	}
	u := g.op("Mul", g.op("Sub", x, stored(m.Origin)), stored(m.Gain))
	z, rank := g.op("MatMul", u, stored(m.Axes)), dense.RowSize(m.Axes)
	whitened := g.reshape(g.op("Add", g.op("MatMul", z, stored(m.Whitening)), stored(m.Shifts)), rank)
	least := g.reduce("ReduceMin", g.reshape(g.reduce("ReduceSumSquare", whitened), m.Shifts.Size()/rank))
	residual := g.op("Max", g.op("Sub", g.reduce("ReduceSumSquare", u), g.reduce("ReduceSumSquare", z)), g.scalar(0))
	marked := g.op("MatMul", x, g.weights(m.Marks, m.Marks.Size(), 1))
	unseen := g.op("Max", g.op("Sub", g.scalar(float64(m.Marked)-0.5), marked), g.scalar(0))
	return g.op("Add", g.op("Add", least, g.times(residual, m.Residual)), g.times(unseen, 2*mixture.Unseen))
}

// rank adds up a ramp between each knot and the next, and a tail at either end.
func (g *graph) rank(score value, knots []float64) value {
	last := len(knots) - 1
	positive := func(x value) value { return g.op("Max", x, g.scalar(0)) }
	tail := func(beyond value) value { return g.op("Div", g.scalar(1), g.plus(positive(beyond), 1)) }
	widths := floats.SubTo(make([]float64, last), knots[1:], knots[:last])
	ramps := g.op("Min", positive(g.op("Div", g.op("Sub", score, g.doubles(knots[:last])), g.doubles(widths))), g.scalar(1))
	tails := g.op("Sub", tail(g.op("Sub", g.scalar(knots[0]), score)), tail(g.plus(score, -knots[last])))
	return g.times(g.plus(g.op("Add", g.op("ReduceSum", ramps, g.list(1)), tails), 1), 1/float64(len(knots)+1))
}
