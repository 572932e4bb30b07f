// Package mirror looks inside layers by reflection, for what their descriptions cannot tell: a layer
// need not describe itself, and one that embeds another inherits methods that are not true of it.
package mirror

import (
	"iter"
	"reflect"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// Addressable returns what v points at or, if it is no pointer, a copy of it.
func Addressable(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Pointer {
		return v.Elem()
	}
	return shallowCopy(v)
}

func shallowCopy(v reflect.Value) reflect.Value {
	own := reflect.New(v.Type()).Elem()
	own.Set(v)
	return own
}

// Fields yields the fields of an addressable struct, such that unexported ones too can be read and set.
func Fields(v reflect.Value) iter.Seq2[reflect.StructField, reflect.Value] {
	return func(yield func(reflect.StructField, reflect.Value) bool) {
		for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
			field := v.Field(i)
			if !yield(v.Type().Field(i), reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()) {
				return
			}
		}
	}
}

// As returns an addressable value, or else its address, as an I.
func As[I any](v reflect.Value) (I, bool) {
	if found, ok := reflect.TypeAssert[I](v); ok {
		return found, true
	}
	return reflect.TypeAssert[I](v.Addr())
}

// Embedded returns the fields from which a struct, or a pointer to one, inherits the methods of I.
func Embedded[I any](v reflect.Value) (all []I) {
	for field, value := range Fields(Addressable(v)) {
		if inner, ok := As[I](value); ok && field.Anonymous {
			all = append(all, inner)
		}
	}
	return all
}

// Nil reports whether v is no value, or a nil pointer or interface.
func Nil(v reflect.Value) bool {
	return !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface) && v.IsNil()
}

// Owned lists the types that belong to the layer that holds them. Whatever else it points at, it merely uses.
type Owned []reflect.Type

// Within reports whether a value of type t may hold any of the types. It looks
// behind a pointer to any other struct only if that is a helper, from the holder's own package.
func (o Owned) Within(t reflect.Type, holder string) bool { return o.within(t, holder, nil) }

func (o Owned) within(t reflect.Type, holder string, outer []reflect.Type) bool {
	if slices.Contains(outer, t) {
		return false
	}
	if o.has(t) {
		return true
	}
	outer = append(outer, t)
	switch t.Kind() {
	case reflect.Pointer:
		return t.Elem().PkgPath() == holder && o.within(t.Elem(), holder, outer)
	case reflect.Slice, reflect.Array, reflect.Map:
		return o.within(t.Elem(), holder, outer)
	case reflect.Struct:
		for field := range t.Fields() {
			if o.within(field.Type, holder, outer) {
				return true
			}
		}
	}
	return false
}

func (o Owned) has(t reflect.Type) bool {
	return slices.ContainsFunc(o, func(owned reflect.Type) bool { return t.AssignableTo(owned) })
}

// Copy returns a copy of v that shares nothing owned with it. What v holds twice, the copy holds twice.
func (o Owned) Copy(v reflect.Value) reflect.Value {
	own := shallowCopy(v)
	copier{o, map[address]reflect.Value{}}.unshare(own, "")
	return own
}

// An address needs its type, since a struct and its first field lie at the same place.
type address struct {
	at uintptr
	to reflect.Type
}

type copier struct {
	Owned
	copies map[address]reflect.Value
}

// unshare replaces all that the addressable v owns with copies.
func (c copier) unshare(v reflect.Value, holder string) {
	if v.Kind() == reflect.Struct {
		for _, field := range Fields(v) {
			c.unshare(field, v.Type().PkgPath())
		}
		return
	}
	if v.IsZero() || !c.Within(v.Type(), holder) {
		return
	}
	copyOf := func(inner reflect.Value) reflect.Value {
		inner = shallowCopy(inner)
		c.unshare(inner, holder)
		return inner
	}
	switch v.Kind() {
	case reflect.Interface:
		v.Set(copyOf(v.Elem()))
	case reflect.Pointer:
		v.Set(c.pointer(v, holder))
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			c.unshare(v.Index(i), holder)
		}
	case reflect.Map:
		own := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			own.SetMapIndex(key, copyOf(value))
		}
		v.Set(own)
	}
}

func (c copier) pointer(v reflect.Value, holder string) reflect.Value {
	key := address{v.Pointer(), v.Type()}
	if _, done := c.copies[key]; done {
		return c.copies[key]
	}
	if t, ok := reflect.TypeAssert[*tensor.Dense](v); ok {
		c.copies[key] = reflect.ValueOf(copyTensor(t))
	} else {
		c.copies[key] = shallowCopy(v.Elem()).Addr()
		c.unshare(c.copies[key].Elem(), holder)
	}
	return c.copies[key]
}

func copyTensor(t *tensor.Dense) *tensor.Dense {
	if own, err := dense.Contiguous(t); err == nil && own == t && t.Dims() > 0 {
		return dense.Clone(t)
	}
	return t.Clone().(*tensor.Dense)
}
