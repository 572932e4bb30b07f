package nodes

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/mercer/mercer/internal/graph/mirror"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/tensor"
)

var owned = mirror.Owned{
	reflect.TypeFor[tensor.Tensor](), reflect.TypeFor[Layer](), reflect.TypeFor[kernel.Kernel](),
}

// Clone returns a copy of a layer, a list of layers or a kernel, with tensors of its own.
// It copies a layer of your own too, except for tensors that only a function value refers to.
func Clone[T any](original T) T {
	clone, _ := reflect.TypeAssert[T](owned.Copy(reflect.ValueOf(&original).Elem())) // a nil interface stays nil
	return clone
}

// Walk yields the layers and every layer inside them, each before its parts, and each only once.
func Walk(layers ...Layer) iter.Seq[Layer] {
	return func(yield func(Layer) bool) {
		for _, found := range flatten(layers) {
			if !yield(found.layer) {
				return
			}
		}
	}
}

// flatten names each layer by the path that leads to it.
func flatten(layers []Layer) (all []placed) {
	var visit func(path string, layer Layer)
	seen := map[Layer]bool{}
	visit = func(path string, layer Layer) {
		v := reflect.ValueOf(layer)
		if mirror.Nil(v) {
			return
		}
		if v.Kind() == reflect.Pointer && v.Type().Elem().Size() > 0 { // empty structs may all have one address
			if seen[layer] {
				return
			}
			seen[layer] = true
		}
		all = append(all, placed{path, layer})
		for _, inner := range Describe(layer).inner {
			visit(path+"."+inner.name, inner.layer)
		}
	}
	for i, layer := range layers {
		visit(fmt.Sprint(i), layer)
	}
	return all
}

// Tensors yields where the layers, their parts and their kernels keep each tensor that is not nil, with a path that names it.
func Tensors(layers ...Layer) iter.Seq2[string, **tensor.Dense] {
	return func(yield func(string, **tensor.Dense) bool) {
		for _, found := range flatten(layers) {
			if !yieldTensors(found.name, Describe(found.layer), yield) {
				return
			}
		}
	}
}

func yieldTensors(path string, d Description, yield func(string, **tensor.Dense) bool) bool {
	for _, name := range slices.Sorted(maps.Keys(d.Tensors)) {
		if *d.Tensors[name] != nil && !yield(path+"."+name, d.Tensors[name]) {
			return false
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Kernels)) {
		for i, covariance := range covariances(*d.Kernels[name]) {
			if !yieldTensors(fmt.Sprint(path, ".", name, ".", i), describeCovariance(covariance), yield) {
				return false
			}
		}
	}
	return true
}
