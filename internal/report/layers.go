package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/graph/op"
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
func layersOf(spec model.Spec) ([]layer, error) {
	wiring, err := forward.Wire(spec.Layers, spec.Dtype, spec.Shape)
	if err != nil {
		return nil, err
	}
	var weighted []int
	inputEnd := 0
	for i, l := range spec.Layers {
		var holds, learns, learnsMatrix bool
		for _, t := range nodes.Tensors(l) {
			holds, learns = true, learns || wiring.Learns(*t)
			learnsMatrix = learnsMatrix || wiring.Learns(*t) && (*t).Dims() > 1
		}
		if learnsMatrix {
			weighted = append(weighted, i)
		}
		// The input ends after the layers that were fitted to it without being trained.
		if i == inputEnd && i < len(spec.Layers)-1 && holds && !learns {
			inputEnd++
		}
	}
	ends, scoring := []int{inputEnd}, map[int]kernel.Kernel{}
	for _, stage := range spec.Stages {
		if stage.Layers <= ends[len(ends)-1] || stage.Layers >= len(spec.Layers) {
			continue
		}
		if stage.Headed { // its kernel, if any, suits the head's output and not its own
			ends = append(ends, stage.Layers)
		} else if stage.Kernel != nil {
			ends, scoring[stage.Layers] = append(ends, stage.Layers), radial(stage.Kernel)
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
	return layers, nil
}

// radial returns k if it is a function of the distance between rows, and otherwise nil.
func radial(k kernel.Kernel) kernel.Kernel {
	if kernel.Fused(k) && k.Radial() {
		return k
	}
	return nil
}

// radialKernel returns the kernel that a layer applies to whole rows, if that is a function of their distance.
func radialKernel(l nodes.Layer) kernel.Kernel {
	if d := nodes.Describe(l); d.Kernels["kernel"] != nil && d.Ints["width"] != nil {
		return radial(*d.Kernels["kernel"])
	}
	return nil
}

// describe returns a layer's type and, in brackets, its sizes, its kernel and the layers inside it.
func describe(l nodes.Layer) string {
	d := nodes.Describe(l)
	var details []string
	for _, size := range [][2]string{{"channels", "channels"}, {"count", "centres"}, {"features", "random features"}} {
		if n := d.Ints[size[0]]; n != nil {
			details = append(details, fmt.Sprint(*n, " ", size[1]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Kernels)) {
		if k := *d.Kernels[name]; k != nil {
			details = append(details, describeKernel(k))
		}
	}
	for _, inner := range d.Inner() {
		details = append(details, describe(inner))
	}
	switch d.Type {
	case "step": // of a user's graph, which shows as its layer or its op
		return strings.Join(append(details, *d.Texts["op"]), "")
	case "graph":
		details = tally(slices.DeleteFunc(details, func(step string) bool { return step == "" || step == op.KindReshape }))
	}
	if len(details) == 0 {
		return typeName(fmt.Sprintf("%T", l))
	}
	return fmt.Sprintf("%s (%s)", typeName(fmt.Sprintf("%T", l)), strings.Join(details, "; "))
}

// tally lists each distinct phrase once, with its count.
func tally(phrases []string) (counted []string) {
	for _, alike := range dense.Members(phrases) {
		if counted = append(counted, phrases[alike[0]]); len(alike) > 1 {
			counted[len(counted)-1] = fmt.Sprint(len(alike), " × ", phrases[alike[0]])
		}
	}
	return counted
}

func describeAll(layers []nodes.Layer, between string) string {
	words := make([]string, len(layers))
	for i, l := range layers {
		words[i] = describe(l)
	}
	return strings.Join(words, between)
}

func describeKernel(k kernel.Kernel) string {
	name := typeName(fmt.Sprintf("%T", k))
	if sigma, ok := kernel.Sigma(k); ok {
		return fmt.Sprintf("%s, σ = %.3g", name, sigma)
	}
	var parts []string
	for _, part := range kernel.Parts(k) {
		parts = append(parts, describeKernel(part))
	}
	if parts != nil {
		return name + " of " + strings.Join(parts, " and ")
	}
	return name
}

func typeName(qualified string) string { return qualified[strings.LastIndex(qualified, ".")+1:] }
