package onnx

import (
	"math"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/nodes"
)

func exportDense(l layer, x value) (value, error) { return l.linear(l.flatten(x)), nil }

func exportUnits(l layer, x value) (value, error) {
	return l.compare(l.flatten(x), l.tensor("centers")).gram(*l.Kernels["kernel"])
}

func exportExpansion(l layer, x value) (value, error) {
	gram, err := exportUnits(l, x)
	if k, ok := (*l.Kernels["kernel"]).(*nodes.Spherical); ok {
		gram = l.times(l.op("Sub", gram, l.reduce("ReduceMean", gram)), op.SphereGain(k.Kernel))
	}
	sums := l.op("MatMul", gram, l.stored("alpha"))
	if l.tensor("linear") != nil {
		sums = l.op("Add", sums, l.op("MatMul", l.flatten(x), l.stored("linear")))
	}
	if l.tensor("gain") != nil {
		sums = l.op("Mul", sums, l.stored("gain"))
	}
	return l.op("Add", sums, l.stored("bias")), err
}

func exportFourier(l layer, x value) (value, error) { return l.fourier(l.flatten(x)), nil }

// linear returns rows·weights + bias.
func (l layer) linear(rows value) value {
	return l.op("Add", l.op("MatMul", rows, l.stored("weights")), l.stored("bias"))
}

// fourier returns √(2/q)·cos(rows·omega + phase)·weights + bias.
func (l layer) fourier(rows value) value {
	features, gain := dense.Len(l.tensor("phase")), 1.0
	if k, ok := (*l.Kernels["kernel"]).(*nodes.Spherical); ok {
		rows, gain = l.directions(k, rows), op.SphereFourierGain(k.Kernel, features)
	}
	// ONNX Runtime 1.26 has Sin for doubles, but not Cos.
	angles := l.op("Add", l.op("MatMul", rows, l.stored("omega")), l.plus(l.stored("phase"), math.Pi/2))
	return l.linear(l.times(l.op("Sin", angles), gain*math.Sqrt(2/float64(features))))
}
