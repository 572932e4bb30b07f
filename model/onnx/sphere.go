package onnx

import (
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/nodes"
)

// onSphere returns the pairs of the rows' and the centres' directions.
func (p *pairs) onSphere(k *nodes.Spherical) *pairs {
	return &pairs{
		graph: p.graph, x: p.directions(k, p.scale(p.x)), centers: p.directions(k, p.scale(p.centers)),
		original: dense.Zeros(p.dtype, 1, dense.Len(k.Origin)+1), // directions lie about the origin already
	}
}

// directions returns each row's point on the kernel's sphere.
func (g *graph) directions(k *nodes.Spherical, rows value) value {
	features := dense.Len(k.Origin)
	rows = g.op("Sub", rows, g.weights(rowMajor(k.Origin), features))
	if features >= op.ManyFeatures {
		rows = g.op("Sub", rows, g.reduce("ReduceMean", rows))
	}
	rows = g.op("Pad", rows, g.list(0, 0, 0, 1), g.scalar(dense.Float64s(k.Lift)[0]))
	return g.op("Div", rows, g.op("Sqrt", g.reduce("ReduceSumSquare", rows)))
}
