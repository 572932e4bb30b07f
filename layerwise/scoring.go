package layerwise

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// A scoring is the kernel under which a hidden stage is scored, and its value for a row and itself.
type scoring struct {
	kernel.Kernel
	peak float64
}

// scoringKernel resolves and starts k on a part's first outputs.
func (s *session) scoringKernel(ctx context.Context, p *part, k kernel.Kernel) (scoring, error) {
	if k == nil {
		k = kernel.Relative{Kernel: kernel.Gaussian{Sigma: 0.5}}
	}
	if err := checkBounded(k); err != nil {
		return scoring{}, err
	}
	if kernel.Fused(k) && kernel.Resolved(k) {
		peak, _ := k.At(0)
		return scoring{k, peak}, nil
	}
	outputs, err := p.output(ctx)
	if err != nil {
		return scoring{}, err
	}
	sample, err := outputs.sample(ctx, s.head(256))
	if err != nil {
		return scoring{}, err
	}
	// Units that have their centres start nothing but their kernel.
	units := &nodes.Units{Kernel: k, Width: 1, Centers: sample}
	if err := units.Start(sample, rand.New(rand.NewPCG(s.seedFor(p.name), 2))); err != nil {
		return scoring{}, err
	}
	return measurePeak(ctx, units.Kernel, sample)
}

// measurePeak insists that k(x, x) is the same for some rows. No value of such a kernel lies above it.
func measurePeak(ctx context.Context, k kernel.Kernel, sample *tensor.Dense) (scoring, error) {
	rows := min(16, dense.Len(sample))
	some := simd.Dense(dense.Float64s(sample), rows, dense.RowSize(sample))
	gram, err := gramFunc(ctx, k)(some, some)
	if err != nil {
		return scoring{}, err
	}
	peak := gram.Data[0]
	for i := range rows {
		if !(math.Abs(gram.Row(i)[i]-peak) < peak/1000) {
			return scoring{}, unbounded(k)
		}
	}
	return scoring{k, peak}, nil
}

// checkBounded refuses a kernel that does not fall from a peak at r = 0 to nothing: no Gram matrix is ideal under it.
// One that is not fused can be judged only on rows.
func checkBounded(k kernel.Kernel) error {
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
