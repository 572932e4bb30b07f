package model

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/mirror"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
)

type kernelRecord struct {
	Type string `json:"type"`
	// A built-in kernel's numbers go in the fields of the same names, or else in Settings.
	Sigma    float64            `json:"sigma,omitempty"`
	Scale    float64            `json:"scale,omitempty"`
	Offset   float64            `json:"offset,omitempty"`
	Degree   float64            `json:"degree,omitempty"`
	Settings map[string]float64 `json:"settings,omitempty"`
	Parts    []*kernelRecord    `json:"parts,omitempty"`

	// A user's fused kernel is known by its values, which a renamed type keeps and a changed setting does not.
	Name   string    `json:"name,omitempty"`
	Radial bool      `json:"radial,omitempty"`
	Probes []float64 `json:"probes,omitempty"`
	// A kernel.Pairwise may need rows of one length to give a value, so it is known by how it prints.
	Printed string `json:"printed,omitempty"`
	// A nodes.Covariance describes itself.
	Description *layerRecord `json:"description,omitempty"`
}

const pairwise, covariance = "pairwise", "covariance"

// combinations holds a blank of each kernel that is made of others. Its type in the file is that in Go, in lower case.
var combinations = []kernel.Kernel{kernel.Sum{}, kernel.Product{}, kernel.Scaled{}, kernel.Stretched{}, kernel.Relative{}}

func typeName(k kernel.Kernel) string { return strings.ToLower(reflect.TypeOf(k).Name()) }

func probe(k kernel.Kernel) []float64 {
	var values []float64
	for _, t := range []float64{1e-6, 1e-4, 0.01, 0.3, 1, 3, 100, 1e4, 1e6} {
		value, _ := k.At(t)
		if math.IsNaN(value) || math.IsInf(value, 0) {
			value = 0 // JSON has neither
		}
		values = append(values, value)
	}
	return values
}

func printed(k kernel.Kernel) string { return fmt.Sprintf("%+v", k) }

func describe(k nodes.Covariance) nodes.Description {
	var f nodes.Fields
	k.Describe(&f)
	return f.Description()
}

func (e encoder) kernel(k kernel.Kernel, path string) (*kernelRecord, error) {
	switch own := k.(type) {
	case nil:
		return nil, nil
	case nodes.Covariance:
		description, err := e.description(describe(own), path)
		return &kernelRecord{Type: covariance, Description: &description}, err
	case kernel.Pairwise:
		return &kernelRecord{Type: pairwise, Name: fmt.Sprintf("%T", k), Printed: printed(k)}, nil
	}
	if kernel.Name(k) == "" && kernel.Parts(k) == nil {
		return &kernelRecord{Type: custom, Name: fmt.Sprintf("%T", k), Radial: k.Radial(), Probes: probe(k)}, nil
	}
	r := &kernelRecord{Type: typeName(k), Settings: map[string]float64{}}
	for field, value := range mirror.Fields(mirror.Addressable(reflect.ValueOf(k))) {
		if !value.CanFloat() && !value.CanInt() {
			continue
		}
		number := value.Convert(reflect.TypeFor[float64]()).Float()
		if apart := r.apart(field.Name); apart != nil {
			*apart = number
		} else {
			r.Settings[strings.ToLower(field.Name)] = number
		}
	}
	for i, part := range kernel.Parts(k) {
		record, err := e.kernel(part, fmt.Sprint(path, ".", i))
		if err != nil {
			return nil, err
		}
		r.Parts = append(r.Parts, record)
	}
	return r, nil
}

func (r *kernelRecord) apart(field string) *float64 {
	return map[string]*float64{"Sigma": &r.Sigma, "Scale": &r.Scale, "Offset": &r.Offset, "Degree": &r.Degree}[field]
}

func (d decoder) kernel(r *kernelRecord, path string) (kernel.Kernel, error) {
	switch {
	case r == nil:
		return nil, nil
	case r.Type == covariance && r.Description != nil:
		return d.covariance(*r.Description, path)
	case r.Type == custom || r.Type == pairwise:
		return d.given(r)
	}
	k, err := d.builtIn(r, path)
	if err != nil {
		return nil, err
	}
	return k, kernel.Check(k)
}

func (d decoder) builtIn(r *kernelRecord, path string) (k kernel.Kernel, err error) {
	k = kernel.Named(r.Type, 0, 0)
	if at := slices.IndexFunc(combinations, func(k kernel.Kernel) bool { return typeName(k) == r.Type }); at >= 0 {
		parts := make([]kernel.Kernel, max(1, len(r.Parts)))
		for i, part := range r.Parts {
			if parts[i], err = d.kernel(part, fmt.Sprint(path, ".", i)); err != nil {
				return nil, err
			}
		}
		k = kernel.WithParts(combinations[at], parts)
	}
	if k == nil {
		return nil, errors.Errorf("the kernel type %q is unknown: update mercer", r.Type)
	}
	filled := mirror.Addressable(reflect.ValueOf(k))
	for field, value := range mirror.Fields(filled) {
		number := r.Settings[strings.ToLower(field.Name)]
		if apart := r.apart(field.Name); apart != nil {
			number = *apart
		}
		if value.CanFloat() || value.CanInt() {
			value.Set(reflect.ValueOf(number).Convert(field.Type))
		}
	}
	return filled.Interface().(kernel.Kernel), nil
}

// given finds a user's kernel among those that the caller passed.
func (d decoder) given(r *kernelRecord) (kernel.Kernel, error) {
	for _, k := range d.Kernels {
		switch {
		case r.Type == pairwise && fmt.Sprintf("%T", k) == r.Name && printed(k) == r.Printed,
			r.Type == custom && kernel.Fused(k) && k.Radial() == r.Radial && floats.EqualApprox(probe(k), r.Probes, 1e-10):
			return k, nil
		}
	}
	return nil, errors.Errorf("the model uses a kernel of its author's own, a %s%s: "+
		"pass it to model.Load, with the settings that it was trained with", r.Name, r.Printed)
}

func (d decoder) covariance(r layerRecord, path string) (kernel.Kernel, error) {
	for _, k := range slices.Concat(d.Kernels, []kernel.Kernel{&nodes.LearntBandwidth{}, &nodes.Spherical{}}) {
		if blank, ok := k.(nodes.Covariance); ok && describe(blank).Type == r.Type {
			own := nodes.Clone(blank)
			return own, d.fill(describe(own), r, path)
		}
	}
	return nil, errors.Errorf("the model uses a kernel of its author's own, of type %q: pass one to model.Load", r.Type)
}
