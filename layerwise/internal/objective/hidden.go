package objective

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// ErrCollapsed is layerwise.ErrCollapsed.
var ErrCollapsed = errors.New("collapsed")

// ErrAlike returns the error of a hidden layer that has gathered all rows at one point.
func ErrAlike() error {
	return setting.Errorf("every pair of rows looks alike: raise {Rate} or {Epochs}, or lower {Penalty} or the next layer's sigma: %v",
		ErrCollapsed)
}

// ErrApart returns the error of a hidden layer that has pushed all rows apart.
func ErrApart() error {
	return setting.Errorf("every pair of rows is far apart: lower {Rate} or raise the next layer's sigma: %v", ErrCollapsed)
}

// hidden scores a part's outputs by their Gram matrix under the next layer's kernel.
type hidden struct {
	data   *rows.Data
	kernel Kernel
	loss   nodes.HiddenLoss
	// validation computes the loss, G and G* of one batch.
	validation *program.Program
	warmStart  bool    // the loss asks for one
	contrast   float64 // how far the mean similarity of unlike rows is below the kernel's peak, as a fraction
}

// TrainHidden trains a part under the next layer's kernel. A nil loss is nodes.Alignment.
func TrainHidden(ctx context.Context, t trainer.Trainer, p *trainer.Part, next Kernel, loss nodes.HiddenLoss, c train.Config, penalty float64) (result model.Stage, err error) {
	o, err := newHidden(ctx, t.Data, p, next, loss)
	if err != nil {
		return result, err
	}
	if o.warmStart {
		warm := c
		warm.Epochs = (cmp.Or(c.Epochs, 10) + 2) / 3
		aligned, err := newHidden(ctx, t.Data, p, next, nil)
		if err == nil {
			_, err = t.Train(ctx, p, aligned, warm, penalty)
		}
		if err != nil {
			return result, err
		}
		p.Trained, c.Rate = true, c.Or(train.Config{Rate: 1e-3}).Rate/4
	}
	if result, err = t.Train(ctx, p, o, c, penalty); err == nil && o.contrast < 1e-3 && !t.Stopped() {
		err = ErrAlike()
	}
	result.Kernel = next.Kernel
	return result, err
}

func newHidden(ctx context.Context, data *rows.Data, p *trainer.Part, next Kernel, loss nodes.HiddenLoss) (*hidden, error) {
	o := &hidden{data: data, kernel: next, loss: loss}
	if loss == nil {
		o.loss = nodes.Alignment
	}
	outputs, err := p.Output(ctx)
	if err != nil {
		return nil, err
	}
	return o, replay.Build(func() error {
		g, n := gorgonia.NewGraph(), o.batch()
		h := replay.Variable(g, "hidden", dense.Zeros(outputs.Dtype, n, dense.Size(outputs.Shape)))
		targets := replay.Variable(g, "targets", dense.Zeros(outputs.Dtype, n, data.Outputs))
		loss, lossErr := o.Loss(h, targets)
		gram, gramErr := nodes.Gram(next.Kernel, h, h)
		ideal, idealErr := o.ideal(targets).Matrix()
		err := cmp.Or(lossErr, gramErr, idealErr)
		if err == nil {
			o.warmStart = slices.ContainsFunc(replay.Below(nil, loss), op.NeedsWarmStart)
			o.validation = program.Compile(gorgonia.Nodes{h, targets}, gorgonia.Nodes{loss, gram, ideal}, nil)
		}
		return err
	})
}

// batch returns the size of the equal batches in which the scored rows are validated.
func (o *hidden) batch() int {
	n := len(o.data.Scored())
	return n / simd.CeilDiv(n, 256)
}

func (o *hidden) ideal(targets *gorgonia.Node) nodes.Ideal {
	return nodes.Ideal{Targets: targets, Kernel: IdealKernel(o.data.Task, o.kernel.Peak)}
}

// IdealKernel returns the kernel that makes the ideal matrix of one-hot classes or of standardised targets.
func IdealKernel(t task.Task, peak float64) kernel.Kernel {
	if t.Classes == nil {
		return kernel.Gaussian{Sigma: math.Sqrt(float64(t.Outputs))}
	}
	return kernel.Polynomial{Scale: peak, Degree: 1}
}

func (o *hidden) Traits() trainer.Traits {
	return trainer.Traits{Pairwise: true, Fingerprint: trainer.KernelFingerprint(o.kernel.Kernel)}
}

func (o *hidden) Loss(output, targets *gorgonia.Node) (*gorgonia.Node, error) {
	loss, err := o.loss(o.kernel.Kernel, output, o.ideal(targets))
	if err == nil && (loss == nil || !loss.IsScalar()) {
		err = errors.New("the hidden loss must return a scalar")
	}
	return loss, err
}

func (o *hidden) Targets(some []int) *tensor.Dense { return o.data.Tensor(o.data.Encoded(some)) }

// similarities are sums over the pairs of distinct rows.
type similarities struct{ pairs, gram, ideal, both float64 }

func (o *hidden) Validate(ctx context.Context, outputs *rows.Source, result *model.Stage) (score, noise float64, err error) {
	scored, size := o.data.Resample(o.data.Scored()), o.batch()
	batches := simd.CeilDiv(len(scored), 256)
	var sums similarities
	result.Loss, result.Alignment = 0, 0
	for batch := range slices.Chunk(scored[:batches*size], size) {
		hidden, err := outputs.Gather(ctx, batch)
		if err != nil {
			return 0, 0, err
		}
		values, err := o.validation.Run(dense.Flat(hidden), o.Targets(batch))
		if err != nil {
			return 0, 0, err
		}
		gram, ideal := dense.Float64s(values[1]), dense.Float64s(values[2])
		result.Loss += dense.Float64s(values[0])[0] / float64(batches)
		result.Alignment += metrics.Alignment(gram, ideal) / float64(batches)
		for i := range size {
			gram[i*size+i], ideal[i*size+i] = 0, 0
		}
		sums = similarities{sums.pairs + float64(size*(size-1)), sums.gram + floats.Sum(gram), sums.ideal + floats.Sum(ideal), sums.both + floats.Dot(gram, ideal)}
	}
	if !simd.Finite(result.Loss + result.Alignment) {
		return 0, 0, errNotFinite()
	}
	return result.Loss, math.Abs(result.Loss) / 100, o.diagnose(sums)
}

func (o *hidden) diagnose(s similarities) error {
	const enoughPairs = 20
	peak := o.kernel.Peak
	alike, unlike := s.ideal/peak, s.pairs-s.ideal/peak
	if o.contrast = 1; unlike >= enoughPairs {
		o.contrast = 1 - (s.gram-s.both/peak)/unlike/peak
	}
	// Rows that should be alike are a hundred times less so than a layer that knew nothing would make them.
	if alike >= enoughPairs && s.both/s.ideal/peak < alike/s.pairs/100 {
		return ErrApart()
	}
	return nil
}
