package nodes

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Spherical is the [Covariance] for a layer on top of a network that is still learning, whose activations soon outgrow
// any fixed bandwidth. It is Kernel between two rows' directions, so it is blind to their scale. [Attach] chooses it.
//
// A row x becomes z = x − Origin, less its own mean if it has 16 features or more, and then (z, Lift) / ‖(z, Lift)‖.
// With fewer features Lift is about a row's length, so that length still counts.
//
// Under this kernel an [Expansion] takes each row's mean kernel value out, and it and the layers on random features
// multiply their output by a fixed gain. A solver's default rate then moves them as fast as it would a dense layer.
type Spherical struct {
	kernel.General
	// Kernel is a function of r². Nil is Gaussian with σ = 0.7. A kernel.Relative takes the median distance to be √2.
	Kernel kernel.Kernel

	Origin *tensor.Dense // (features)
	Lift   *tensor.Dense // (1)
}

// Describe implements [Covariance].
func (k *Spherical) Describe(f *Fields) {
	f.Type("spherical")
	f.Kernel("kernel", &k.Kernel)
	f.Tensor("origin", &k.Origin)
	f.Tensor("lift", &k.Lift)
}

// Radial returns true, since the kernel falls with distance.
func (*Spherical) Radial() bool { return true }

// Start implements [Covariance].
func (k *Spherical) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	if s.err != nil {
		return s.err
	}
	inner := cmp.Or[kernel.Kernel](k.Kernel, kernel.Gaussian{Sigma: 0.7})
	if k.Kernel, s.err = kernel.Resolve(inner, []float64{1, 0, 0, 1}, 2); s.err != nil {
		return s.err
	}
	rows := dense.Flat(s.head(2000))
	means, variances := channelMoments(rows)
	lift := math.Sqrt(floats.Sum(variances))
	if lift == 0 {
		return errors.Errorf("no two of the %d rows differ, so they give no scale", dense.Len(rows))
	}
	if len(means) >= op.ManyFeatures {
		lift = min(lift, 1) / 1000 // only so that a row at the origin has a direction
	}
	s.vector(&k.Origin, means)
	s.constant(&k.Lift, lift, 1)
	return s.err
}

// Gram implements [Covariance].
func (k *Spherical) Gram(s *Scope, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return s.Gram(k, x, y)
}

func (k *Spherical) evaluate(s *Scope, x, y *gorgonia.Node, p pairing) (*gorgonia.Node, error) {
	project := func(rows *gorgonia.Node) (*gorgonia.Node, error) { return k.project(s, rows) }
	return s.evaluateAfter(project, &k.Kernel, x, y, p)
}

func (k *Spherical) project(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	origin, lift := s.Fixed("origin", k.Origin), s.Fixed("lift", k.Lift)
	c := check("Spherical")
	c.Kernel(k.Kernel)
	c.Require(c.Err != nil || kernel.Fused(k.Kernel) && k.Kernel.Radial(), func() error {
		return setting.Errorf("its {Kernel}, a %T, is no function of r²", k.Kernel)
	})
	features := c.Operand("x", x, 2)[1]
	c.Same("x has %d columns", features, "Origin has %d elements", c.Operand("Origin", origin, 1)[0])
	c.Same("Lift has %d elements", c.Operand("Lift", lift, 1)[0], "must have %d", 1)
	out, err := c.Then(func() (*gorgonia.Node, error) { return op.OntoSphere(x, origin, lift) })
	return out, cmp.Or(s.state().TakeError(), err)
}

// normalizeCenters puts centres of many features at some distance from the origin. That changes no kernel value.
// At 1, their elements are as large as a dense layer's weights, which is what a default rate is meant for.
func normalizeCenters(k kernel.Kernel, centers *tensor.Dense, distance float64) {
	spherical, ok := k.(*Spherical)
	if !ok || centers == nil || dense.RowSize(centers) < op.ManyFeatures {
		return
	}
	values, origin := dense.Float64s(centers), dense.Float64s(spherical.Origin)
	for center := range slices.Chunk(values, len(origin)) {
		floats.Sub(center, origin)
		floats.AddScaledTo(center, origin, distance/cmp.Or(floats.Norm(center, 2), 1), center)
	}
	copy(centers.Raw, dense.From(centers.Dtype(), values, len(values)).Raw)
}

// A scaleFollower is a layer that can follow an input whose scale changes in training.
type scaleFollower interface{ followScale() }

// onSphere makes a kernel blind to scale, if its bandwidth was left to the data and its layer has no centres yet.
func onSphere(k *kernel.Kernel, centers *tensor.Dense) (changed bool) {
	relative := *k == nil || kernel.Check(*k) == nil && !kernel.Resolved(*k) && kernel.Fused(*k) && (*k).Radial()
	if changed = relative && centers == nil; changed {
		*k = &Spherical{Kernel: *k}
	}
	return changed
}
