package nodes

import (
	"fmt"
	"reflect"

	"github.com/mercer/mercer/internal/graph/mirror"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/tensor"
)

// A Describer is a layer that says what it consists of, which is all that saving and loading it takes.
// Describe must have a pointer receiver, and must list the same fields before and after Start.
//
// Package layerwise and the report know some names. A "width" of 0 in a last layer becomes the number of outputs.
// The "kernel" of a layer that has a "width" scores the stage below. "centers" are "count" rows of the layer's input.
type Describer interface {
	Layer
	Describe(f *Fields)
}

// Fields collects a description. Each method notes where the layer keeps a value, under a name for the model file.
type Fields struct{ found Description }

// A Description points at everything that a layer consists of.
type Description struct {
	// Type is the name under which the layer is saved. It is empty for a layer that does not describe
	// itself, whose fields are then those that reflection finds, under their names in Go.
	Type string

	Ints    map[string]*int
	Floats  map[string]*float64
	Bools   map[string]*bool
	Texts   map[string]*string
	Lists   map[string]*[]int
	Tensors map[string]**tensor.Dense
	Kernels map[string]*kernel.Kernel
	Windows map[string]*Window
	Layer   map[string]*Layer
	Layers  map[string]*[]Layer

	inner []placed // every layer inside, in order
}

// Inner returns the layers that lie directly inside.
func (d Description) Inner() (layers []Layer) {
	for _, inner := range d.inner {
		layers = append(layers, inner.layer)
	}
	return layers
}

// placed is a layer, and its place in the one that holds it.
type placed struct {
	name  string
	layer Layer
}

func note[V any](fields *map[string]V, name string, pointer V) {
	if *fields == nil {
		*fields = map[string]V{}
	}
	(*fields)[name] = pointer
}

// Type names the layer's type. A layer that embeds another must give a name of its own.
func (f *Fields) Type(name string) { f.found.Type = name }

// Int notes a whole number.
func (f *Fields) Int(name string, value *int) { note(&f.found.Ints, name, value) }

// Float notes a number.
func (f *Fields) Float(name string, value *float64) { note(&f.found.Floats, name, value) }

// Bool notes a switch.
func (f *Fields) Bool(name string, value *bool) { note(&f.found.Bools, name, value) }

// Text notes a string.
func (f *Fields) Text(name string, value *string) { note(&f.found.Texts, name, value) }

// List notes some whole numbers.
func (f *Fields) List(name string, values *[]int) { note(&f.found.Lists, name, values) }

// Tensor notes weights, or any other tensor. It may be nil.
func (f *Fields) Tensor(name string, t **tensor.Dense) { note(&f.found.Tensors, name, t) }

// Kernel notes a kernel.
func (f *Fields) Kernel(name string, k *kernel.Kernel) { note(&f.found.Kernels, name, k) }

// Window notes a window.
func (f *Fields) Window(name string, w *Window) { note(&f.found.Windows, name, w) }

// Layer notes a layer inside this one. It may be nil.
func (f *Fields) Layer(name string, layer *Layer) {
	note(&f.found.Layer, name, layer)
	f.inside(name, *layer)
}

// Layers notes a list of layers inside this one.
func (f *Fields) Layers(name string, layers *[]Layer) {
	note(&f.found.Layers, name, layers)
	for i, layer := range *layers {
		f.inside(fmt.Sprint(name, ".", i), layer)
	}
}

func (f *Fields) inside(name string, layer Layer) {
	if !mirror.Nil(reflect.ValueOf(layer)) {
		f.found.inner = append(f.found.inner, placed{name, layer})
	}
}

// Description returns what has been noted.
func (f *Fields) Description() Description { return f.found }

// Describe returns what a layer consists of. Setting a value through it changes the layer, if that is a pointer.
func Describe(layer Layer) Description {
	v := reflect.ValueOf(layer)
	if mirror.Nil(v) {
		return Description{}
	}
	if d := ownDescription(v); d.Type != "" {
		return d
	}
	var f Fields
	f.reflectInto("", mirror.Addressable(v), map[uintptr]bool{})
	return f.found
}

// ownDescription returns nothing for a description that is merely inherited from an embedded layer.
func ownDescription(v reflect.Value) Description {
	describer, ok := mirror.As[Describer](mirror.Addressable(v))
	if !ok {
		return Description{}
	}
	inherited := map[string]bool{}
	for _, embedded := range mirror.Embedded[Describer](v) {
		if mirror.Nil(reflect.ValueOf(embedded)) {
			return Description{}
		}
		var f Fields
		embedded.Describe(&f)
		inherited[f.found.Type] = true
	}
	var f Fields
	if describer.Describe(&f); inherited[f.found.Type] {
		return Description{}
	}
	return f.found
}

// reflectInto notes the tensors, kernels and layers within an addressable value.
func (f *Fields) reflectInto(prefix string, v reflect.Value, seen map[uintptr]bool) {
	visit := func(name string, part reflect.Value) {
		if mirror.Nil(part) && part.Type() != reflect.TypeFor[*tensor.Dense]() || !owned.Within(part.Type(), v.Type().PkgPath()) {
			return
		}
		if t, ok := reflect.TypeAssert[**tensor.Dense](part.Addr()); ok {
			f.Tensor(name, t)
		} else if k, ok := reflect.TypeAssert[*kernel.Kernel](part.Addr()); ok {
			f.Kernel(name, k)
		} else if layer, ok := mirror.As[Layer](part); ok {
			f.inside(name, layer)
		} else if part.Kind() != reflect.Pointer {
			f.reflectInto(name+".", part, seen)
		} else if !seen[part.Pointer()] {
			seen[part.Pointer()] = true
			f.reflectInto(name+".", part.Elem(), seen)
		}
	}
	for field, value := range mirror.Fields(v) {
		visit(prefix+field.Name, value)
	}
	for i := 0; (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && i < v.Len(); i++ {
		visit(fmt.Sprint(prefix, i), v.Index(i))
	}
}

// builtin holds the struct or slice type of each of this package's layers, under the name that it is saved by.
// Each layer's file adds its own.
var builtin = map[string]reflect.Type{}

func register(layers ...Describer) {
	for _, layer := range layers {
		builtin[Describe(layer).Type] = reflect.TypeOf(layer).Elem()
	}
}

// Blank returns a zero layer of the built-in type that is saved under this name, or nil.
func Blank(name string) Describer {
	if t := builtin[name]; t != nil {
		return reflect.New(t).Interface().(Describer)
	}
	return nil
}
