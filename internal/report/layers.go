package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
)

// A layer is the input, a hidden layer or the output layer: some of a model's layers, which the page treats as one.
type layer struct {
	name  string
	parts []nodes.Layer
	end   int           // how many of the model's layers lead to its output
	next  kernel.Kernel // what scored it, or what reads it; nil if neither is radial
}

// layersOf cuts a model where its hidden stages ended or, if it has none, below each layer that has weights.
func layersOf(spec model.Spec) []layer {
	var weighted []int
	for i, l := range spec.Layers {
		if _, hasWeights := describe(l); hasWeights {
			weighted = append(weighted, i)
		}
	}
	inputEnd := 0
	for inputEnd < len(spec.Layers)-1 && preparesInput(spec.Layers[inputEnd]) {
		inputEnd++
	}
	ends, scoring := []int{inputEnd}, map[int]kernel.Kernel{}
	for _, stage := range spec.Stages {
		if stage.Kernel != nil && stage.Layers > ends[len(ends)-1] && stage.Layers < len(spec.Layers) {
			ends, scoring[stage.Layers] = append(ends, stage.Layers), stage.Kernel
		}
	}
	if len(ends) == 1 && len(weighted) > 0 {
		ends = append(ends, weighted[1:]...)
	}
	ends = append(ends, len(spec.Layers))

	layers, start := make([]layer, len(ends)), 0
	for i, end := range ends {
		layers[i] = layer{name: fmt.Sprint("layer ", i), parts: spec.Layers[start:end], end: end, next: scoring[end]}
		if layers[i].next == nil && end < len(spec.Layers) {
			layers[i].next = radialKernel(spec.Layers[end])
		}
		start = end
	}
	layers[0].name, layers[len(layers)-1].name = "input", "output layer"
	return layers
}

func preparesInput(l nodes.Layer) bool {
	switch l.(type) {
	case *nodes.Standardize, *nodes.Unskew, *nodes.Decorrelate:
		return true
	}
	return false
}

// radialKernel returns the kernel that a layer applies to whole rows, if that is a function of their distance.
func radialKernel(l nodes.Layer) kernel.Kernel {
	var k kernel.Kernel
	switch l := l.(type) {
	case *nodes.Expansion:
		k = l.Kernel
	case *nodes.Units:
		k = l.Kernel
	case *nodes.Fourier:
		k = l.Kernel
	}
	if k == nil || !k.Radial() {
		return nil
	}
	return k
}

func describe(l nodes.Layer) (words string, hasWeights bool) {
	switch l := l.(type) {
	case *nodes.Expansion:
		return fmt.Sprintf("kernel machines on %d centres (%s)", l.Count, describeKernel(l.Kernel)), true
	case *nodes.Fourier:
		return fmt.Sprintf("kernel machines on %d random features (%s)", l.Features, describeKernel(l.Kernel)), true
	case *nodes.Units:
		return fmt.Sprintf("kernel units (%s)", describeKernel(l.Kernel)), true
	case *nodes.Conv:
		return fmt.Sprintf("convolution to %d channels (%s)", l.Channels, describeKernel(l.Kernel)), true
	case *nodes.FourierConv:
		return fmt.Sprintf("convolution to %d channels on %d random features", l.Channels, l.Features), true
	case *nodes.Dense:
		return "Dense", true
	case nodes.Parallel:
		return "[" + describeAll(l, " beside ") + "]", true
	case nodes.Sequence:
		return describeAll(l, " → "), slices.ContainsFunc(l, func(part nodes.Layer) bool {
			_, hasWeights := describe(part)
			return hasWeights
		})
	}
	return typeName(fmt.Sprintf("%T", l)), false
}

func describeAll(layers []nodes.Layer, between string) string {
	words := make([]string, len(layers))
	for i, l := range layers {
		words[i], _ = describe(l)
	}
	return strings.Join(words, between)
}

func describeKernel(k kernel.Kernel) string {
	name := typeName(fmt.Sprintf("%T", k))
	if sigma, ok := kernel.Sigma(k); ok {
		return fmt.Sprintf("%s, σ = %.3g", name, sigma)
	}
	return name
}

func typeName(qualified string) string { return qualified[strings.LastIndex(qualified, ".")+1:] }
