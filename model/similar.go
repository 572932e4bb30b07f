package model

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

// ErrNoKernel is the cause of an error when a model is asked for similar rows, and has no measure of that.
var ErrNoKernel = errors.New("the model has no layer that compares whole rows under a kernel")

// A Match is a row or a centre that is like another row.
type Match struct {
	Index int // from 0
	// Similarity is k(x, y) / √(k(x, x)·k(y, y)), which is 1 for rows that the model cannot tell apart.
	Similarity float64
}

// Similar returns the n rows of among, such as the training rows, that are most like the one row of x,
// the likest first. It compares them as the model's last kernel layer does: under its kernel, on what the layers
// below make of them. Of several such layers side by side it takes the mean similarity.
//
// If among is nil, it looks among the centres of that layer, or of the first of them.
func (m *Model) Similar(ctx context.Context, x, among *tensor.Dense, n int) (_ []Match, err error) {
	defer func() { err = setting.InCall(err, "model.Similar") }()
	x, err = m.spec.rows(x)
	if err != nil {
		return nil, err
	}
	if dense.Len(x) != 1 || n < 1 {
		return nil, errors.Errorf("it takes 1 row and a positive n, but has %d and %d", dense.Len(x), n)
	}
	layers := lastKernelLayers(m.spec.Layers)
	if layers == nil {
		return nil, errors.WithStack(ErrNoKernel)
	}
	var all []float64
	if among == nil {
		all, err = layers[0].toCenters(ctx, x)
	} else if among, err = m.spec.rows(among); err == nil {
		all, err = meanSimilarities(ctx, layers, x, among)
	}
	if err != nil {
		return nil, err
	}
	matches := make([]Match, min(n, len(all)))
	for i, index := range dense.GreatestFirst(all)[:len(matches)] {
		matches[i] = Match{index, all[index]}
	}
	return matches, nil
}

// A kernelLayer has a kernel on whole rows.
type kernelLayer struct {
	nodes.Description
	below []nodes.Layer // lead to it from the model's input
}

// lastKernelLayers returns the last kernel layer, or the last in each branch of the last container that has any.
func lastKernelLayers(layers []nodes.Layer) (found []kernelLayer) {
	for i, layer := range slices.Backward(layers) {
		d := nodes.Describe(layer)
		if k := d.Kernels["kernel"]; k != nil && *k != nil && d.Ints["width"] != nil {
			return []kernelLayer{{d, layers[:i]}}
		}
		for _, path := range pathsThrough(d) {
			for _, inner := range lastKernelLayers(path) {
				found = append(found, kernelLayer{inner.Description, slices.Concat(layers[:i], inner.below)})
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// pathsThrough returns the lists of layers that a container's input passes through.
func pathsThrough(d nodes.Description) (paths [][]nodes.Layer) {
	switch d.Type {
	case "sequence":
		return [][]nodes.Layer{d.Inner()}
	case "parallel", "residual":
		return slices.Collect(slices.Chunk(d.Inner(), 1))
	case "switch":
		return [][]nodes.Layer{{*d.Layer["then"]}, {*d.Layer["else"]}}
	case "graph":
		for _, step := range d.Inner() {
			if step := nodes.Describe(step); *step.Layer["layer"] != nil {
				below := nodes.Blank("graph")
				*nodes.Describe(below).Layers["layers"] = d.Inner()[:(*step.Lists["inputs"])[0]]
				paths = append(paths, []nodes.Layer{below, *step.Layer["layer"]})
			}
		}
	}
	return paths
}

func meanSimilarities(ctx context.Context, layers []kernelLayer, x, among *tensor.Dense) ([]float64, error) {
	mean := make([]float64, dense.Len(among))
	for _, layer := range layers {
		others, err := through(ctx, layer.below, among)
		if err != nil {
			return nil, err
		}
		one, err := layer.similarities(ctx, x, others)
		if err != nil {
			return nil, err
		}
		floats.AddScaled(mean, 1/float64(len(layers)), one)
	}
	return mean, nil
}

func (l kernelLayer) toCenters(ctx context.Context, x *tensor.Dense) ([]float64, error) {
	if l.Tensors["centers"] == nil {
		return nil, errors.New("its last kernel layer has no centres: give rows to look among")
	}
	centers, err := dense.Contiguous(*l.Tensors["centers"])
	if err != nil {
		return nil, err
	}
	return l.similarities(ctx, x, centers)
}

// similarities compares x, a row of the model's input, with others, which are rows of this layer's input.
func (l kernelLayer) similarities(ctx context.Context, x, others *tensor.Dense) ([]float64, error) {
	row, err := through(ctx, l.below, x)
	if err != nil {
		return nil, err
	}
	// Each row's kernel with itself is needed too, so a few at a time join the row in a whole Gram matrix.
	const chunk = 127
	var all []float64
	for some := range slices.Chunk(others.Raw, chunk*len(row.Raw)) {
		count := 1 + len(some)/len(row.Raw)
		block := dense.Zeros(row.Dtype(), count, dense.RowSize(row))
		copy(block.Raw[copy(block.Raw, row.Raw):], some)
		units := &nodes.Units{Kernel: *l.Kernels["kernel"], Width: count, Centers: block}
		out, err := through(ctx, []nodes.Layer{units}, block)
		if err != nil {
			return nil, err
		}
		gram := dense.ToMat(out)
		for i := 1; i < count; i++ {
			similarity := 0.0 // with a row of zeros, under a linear kernel
			if norms := gram.At(0, 0) * gram.At(i, i); norms > 0 {
				similarity = gram.At(0, i) / math.Sqrt(norms)
			}
			all = append(all, similarity)
		}
	}
	return all, nil
}
