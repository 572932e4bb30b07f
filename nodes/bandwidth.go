package nodes

import (
	"cmp"
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// LearntBandwidth is the [Covariance] Kernel(x/ℓ, y/ℓ), whose length ℓ starts at 1 and is trained with its layer.
// So a Gaussian's σ in effect becomes ℓ·σ. A kernel that is fused stays so.
type LearntBandwidth struct {
	kernel.General
	Kernel     kernel.Kernel // nil is Gaussian, with σ half the median distance
	PerFeature bool          // learn a length for each feature, which lets the kernel ignore those that do not matter

	LogLength *tensor.Dense // (1), or (features)
}

// Describe implements [Covariance].
func (k *LearntBandwidth) Describe(f *Fields) {
	f.Type("learnt_bandwidth")
	f.Kernel("kernel", &k.Kernel)
	f.Bool("per_feature", &k.PerFeature)
	f.Tensor("log_length", &k.LogLength)
}

// Radial reports whether the kernel inside is, which decides how a layer starts its centres.
func (k *LearntBandwidth) Radial() bool { return k.Kernel == nil || k.Kernel.Radial() }

// Start implements [Covariance].
func (k *LearntBandwidth) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	s.resolve(&k.Kernel, kernel.Gaussian{Sigma: 0.5})
	lengths := 1
	if k.PerFeature {
		lengths = dense.RowSize(s.sample)
	}
	s.constant(&k.LogLength, 0, lengths)
	return s.err
}

// Gram implements [Covariance].
func (k *LearntBandwidth) Gram(s *Scope, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return s.Gram(k, x, y)
}

func (k *LearntBandwidth) evaluate(s *Scope, x, y *gorgonia.Node, p pairing) (*gorgonia.Node, error) {
	logs, features := s.Learn("log length", k.LogLength), x.Shape()[1]
	c := check("LearntBandwidth")
	c.Kernel(k.Kernel)
	c.Float("x", x)
	lengths := c.Operand("LogLength", logs, 1)[0]
	c.Require(lengths == 1 || lengths == features, func() error {
		return errors.Errorf("x has %d columns but LogLength has %d elements", features, lengths)
	})
	gains, err := c.Then(func() (*gorgonia.Node, error) { return op.InverseLengths(logs, features) })
	if err = cmp.Or(s.state().TakeError(), err); err != nil {
		return nil, err
	}
	return s.evaluateAfter(op.Affine{Scale: gains}.Apply, &k.Kernel, x, y, p)
}
