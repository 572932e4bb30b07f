package model

import (
	"fmt"
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/kernel"
	"gonum.org/v1/gonum/floats"
)

type kernelRecord struct {
	Type   string  `json:"type"`
	Sigma  float64 `json:"sigma,omitempty"`
	Scale  float64 `json:"scale,omitempty"`
	Offset float64 `json:"offset,omitempty"`
	Degree int     `json:"degree,omitempty"`

	// A user's own kernel is known by its values, which a renamed type keeps and a changed setting does not.
	Name   string    `json:"name,omitempty"`
	Radial bool      `json:"radial,omitempty"`
	Probes []float64 `json:"probes,omitempty"`
}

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

func encodeKernel(k kernel.Kernel) *kernelRecord {
	switch k := k.(type) {
	case nil:
		return nil
	case kernel.Gaussian:
		return &kernelRecord{Type: "gaussian", Sigma: k.Sigma}
	case kernel.Laplacian:
		return &kernelRecord{Type: "laplacian", Sigma: k.Sigma}
	case kernel.Matern32:
		return &kernelRecord{Type: "matern32", Sigma: k.Sigma}
	case kernel.Matern52:
		return &kernelRecord{Type: "matern52", Sigma: k.Sigma}
	case kernel.Polynomial:
		return &kernelRecord{Type: "polynomial", Scale: k.Scale, Offset: k.Offset, Degree: k.Degree}
	case kernel.Linear:
		return &kernelRecord{Type: "linear"}
	}
	return &kernelRecord{Type: "custom", Name: fmt.Sprintf("%T", k), Radial: k.Radial(), Probes: probe(k)}
}

func (d decoder) kernel(r *kernelRecord) (kernel.Kernel, error) {
	if r == nil {
		return nil, nil
	}
	if r.Type == "custom" {
		for _, k := range d.kernels {
			if k != nil && k.Radial() == r.Radial && floats.EqualApprox(probe(k), r.Probes, 1e-10) {
				return k, nil
			}
		}
		return nil, errors.Errorf("the model uses a kernel of its author's own, a %s: pass it to model.Load, with the settings that it was trained with", r.Name)
	}
	for _, k := range []kernel.Kernel{
		kernel.Gaussian{Sigma: r.Sigma}, kernel.Laplacian{Sigma: r.Sigma}, kernel.Matern32{Sigma: r.Sigma}, kernel.Matern52{Sigma: r.Sigma},
		kernel.Polynomial{Scale: r.Scale, Offset: r.Offset, Degree: r.Degree}, kernel.Linear{},
	} {
		if encodeKernel(k).Type == r.Type {
			return k, kernel.Check(k)
		}
	}
	return nil, errors.Errorf("the kernel type %q is unknown: update mercer", r.Type)
}
