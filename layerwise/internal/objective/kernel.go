package objective

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// A Kernel is that under which a hidden stage is scored.
type Kernel struct {
	kernel.Kernel
	Peak float64 // its value for a row and itself
}

// NewKernel resolves and starts k on a part's first outputs.
func NewKernel(ctx context.Context, data *rows.Data, p *trainer.Part, k kernel.Kernel) (Kernel, error) {
	if k == nil {
		k = kernel.Relative{Kernel: kernel.Gaussian{Sigma: 0.5}}
	}
	if err := CheckBounded(k); err != nil {
		return Kernel{}, err
	}
	if kernel.Fused(k) && kernel.Resolved(k) {
		peak, _ := k.At(0)
		return Kernel{k, peak}, nil
	}
	outputs, err := p.Output(ctx)
	if err != nil {
		return Kernel{}, err
	}
	sample, err := outputs.Gather(ctx, data.Sample(256))
	if err != nil {
		return Kernel{}, err
	}
	if k, err = Resolve(k, sample, random.New(random.Seed(data.Seed, p.Name), random.Centers)); err != nil {
		return Kernel{}, err
	}
	return measurePeak(ctx, k, sample)
}

// Resolve returns k as a layer would have it after starting on a sample.
func Resolve(k kernel.Kernel, sample *tensor.Dense, rng *rand.Rand) (kernel.Kernel, error) {
	units := &nodes.Units{Kernel: k, Width: 1, Centers: sample} // having their centres, they start nothing but their kernel
	err := units.Start(sample, rng)
	return units.Kernel, err
}

// measurePeak insists that k(x, x) is the same for some rows. No value of such a kernel lies above it.
func measurePeak(ctx context.Context, k kernel.Kernel, sample *tensor.Dense) (Kernel, error) {
	n := min(16, dense.Len(sample))
	some := simd.Dense(dense.Float64s(sample), n, dense.RowSize(sample))
	gram, err := forward.Gram(ctx, k)(some, some)
	if err != nil {
		return Kernel{}, err
	}
	peak := gram.Data[0]
	for i := range n {
		if !(math.Abs(gram.Row(i)[i]-peak) < peak/1000) {
			return Kernel{}, unbounded(k)
		}
	}
	return Kernel{k, peak}, nil
}

// CheckBounded refuses a kernel that does not fall from a peak at r = 0 to nothing: no Gram matrix is ideal under it.
// One that is not fused can be judged only on rows.
func CheckBounded(k kernel.Kernel) error {
	if err := kernel.Check(k); err != nil || !kernel.Fused(k) {
		return errors.Wrap(err, "the next layer's kernel")
	}
	if k.Radial() {
		peak, _ := k.At(0)
		if far, _ := k.At(1e100); peak > 0 && !math.IsInf(peak, 0) && math.Abs(far) < peak/100 {
			return nil
		}
	}
	return unbounded(k)
}

func unbounded(k kernel.Kernel) error {
	if relative, ok := k.(kernel.Relative); ok {
		k = relative.Kernel
	}
	return errors.Errorf("the next layer's kernel, a %T, is unbounded or does not vanish far away, so it has no ideal "+
		"Gram matrix to train towards: use a kernel such as the Gaussian there, or backpropagation", k)
}
