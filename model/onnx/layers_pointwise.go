package onnx

import (
	"cmp"
	"math"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/graph/op"
)

func pointwise(op string) exporter {
	return func(l layer, x value) (value, error) { return l.op(op, x), nil }
}

func exportScale(l layer, x value) (value, error) { return l.op("Mul", x, l.perChannel("gain")), nil }

func exportStandardize(l layer, x value) (value, error) {
	return exportScale(l, l.op("Sub", x, l.perChannel("mean")))
}

func exportBatchNorm(l layer, x value) (value, error) {
	deviation := l.op("Sqrt", l.plus(l.perChannel("variance"), elementwise.NormEpsilon))
	x = l.op("Div", l.op("Sub", x, l.perChannel("mean")), deviation)
	if l.tensor("gain") != nil {
		x = l.op("Add", l.op("Mul", x, l.perChannel("gain")), l.perChannel("bias"))
	}
	return x, nil
}

// exportUnskew returns sign(x)·((1 + |x|)^p − 1)/p, where p is λ, or 2 − λ below 0. At p = 0 that is a logarithm.
func exportUnskew(l layer, x value) (value, error) {
	zero, lambda := l.scalar(0), l.perChannel("power")
	power := l.op("Where", l.op("Less", x, zero), l.op("Sub", l.scalar(2), lambda), lambda)
	base := l.plus(l.op("Abs", x), 1)
	raised := l.op("Div", l.plus(l.op("Pow", base, power), -1), power)
	return l.op("Mul", l.op("Sign", x), l.op("Where", l.op("Equal", power, zero), l.op("Log", base), raised)), nil
}

// sources returns the feature of each of the layer's intervals.
func (l layer) sources(x value) value {
	var sources []int
	for _, source := range dense.Float64s(l.tensor("source")) {
		sources = append(sources, int(source))
	}
	return l.gather(l.flatten(x), sources...)
}

func exportLookup(l layer, x value) (value, error) {
	x = l.sources(x)
	inside := l.op("Where", l.op("Less", x, l.stored("low")), l.scalar(0), l.cast(l.op("Less", x, l.stored("high")), typeDouble))
	return l.op("MatMul", inside, l.stored("values")), nil
}

// exportRamps writes a ramp whose ends coincide as a test for that value.
func exportRamps(l layer, x value) (value, error) {
	x = l.sources(x)
	low, high := l.stored("low"), l.stored("high")
	ramp := l.op("Min", l.op("Max", l.op("Div", l.op("Sub", x, low), l.op("Sub", high, low)), l.scalar(0)),
		l.scalar(1))
	return l.op("Where", l.op("Equal", low, high), l.cast(l.op("Equal", x, low), typeDouble), ramp), nil
}

func exportCalendar(l layer, x value) (value, error) {
	parts := []value{l.flatten(x)}
	seconds := l.plus(l.times(l.gather(parts[0], *l.Ints["feature"]), cmp.Or(*l.Floats["unit"], 1)), *l.Floats["offset"])
	seconds = l.times(l.op("Floor", l.plus(l.op("Div", seconds, l.scalar(op.Tick)), 0.5)), op.Tick)
	for _, cycle := range op.Cycles() {
		turns := l.op("Div", l.plus(seconds, -cycle.Start), l.scalar(cycle.Period))
		share := l.op("Sub", turns, l.op("Floor", turns))
		angle := l.times(share, 2*math.Pi)
		parts = append(parts, share, l.op("Sin", angle), l.op("Sin", l.plus(angle, math.Pi/2)))
	}
	return l.concat(parts), nil
}

// exportLRN sums over neighbouring channels with a band matrix, since ONNX Runtime's own LRN is for floats.
func exportLRN(l layer, x value) (value, error) {
	channels, radius := l.in[0], *l.Ints["radius"]
	sumsPerPixel := channels
	if radius >= channels-1 {
		sumsPerPixel = 1 // all its channels share one
	}
	band := make([]float64, sumsPerPixel*channels)
	for i := range band {
		if apart := i/channels - i%channels; max(apart, -apart) <= radius {
			band[i] = *l.Floats["alpha"]
		}
	}
	x = l.reshape(x, channels, dense.Size(l.in[1:]))
	sums := l.op("MatMul", l.reshape(l.doubles(band), channels), l.op("Mul", x, x))
	return l.op("Div", x, l.op("Pow", l.plus(sums, *l.Floats["bias"]), l.scalar(*l.Floats["beta"]))), nil
}
