package layerwise

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// hiddenObjective scores a part's outputs by their Gram matrix under the next layer's kernel.
type hiddenObjective struct {
	*session
	kernel, ideal kernel.Kernel
	loss          nodes.HiddenLoss
	scorer        *replay.Program // computes the loss, G and G* of one batch
	epochs        int
	blur          float64 // how far the mean similarity of unlike rows is below the kernel's peak, as a fraction
}

// trainHidden trains a part under next, which it resolves against the part's first outputs.
func (s *session) trainHidden(ctx context.Context, p *part, next kernel.Kernel, loss nodes.HiddenLoss, c train.Config, penalty float64) (result model.Stage, err error) {
	if next, err = s.scoringKernel(ctx, p, next); err != nil {
		return result, err
	}
	objective := func(loss nodes.HiddenLoss) *hiddenObjective {
		peak, _ := next.At(0)
		o := &hiddenObjective{session: s, kernel: next, loss: loss, ideal: kernel.Polynomial{Scale: peak, Degree: 1}}
		if s.classes == nil {
			o.ideal = kernel.Gaussian{Sigma: math.Sqrt(float64(s.outputs()))}
		}
		return o
	}
	if loss == nil {
		loss = nodes.Alignment
	}
	if needsWarmStart(loss) {
		warm := c
		warm.Epochs = (cmp.Or(c.Epochs, 10) + 2) / 3
		if _, err := s.train(ctx, p, objective(nodes.Alignment), warm, penalty); err != nil {
			return result, err
		}
		p.trained = true
		c.Rate = c.Or(train.Config{Rate: 1e-3}).Rate / 4
	}
	o := objective(loss)
	if result, err = s.train(ctx, p, o, c, penalty); err == nil && o.blur < 1e-3 && !halt.Asked(s.Stop) {
		err = errors.Wrap(ErrCollapsed, "every pair of rows looks alike: raise the learning rate or the epochs, or lower the penalty or the next layer's sigma")
	}
	result.Kernel = next
	return result, err
}

// needsWarmStart recognises the two losses that pushing every pair apart nearly satisfies, where their gradient vanishes.
func needsWarmStart(loss nodes.HiddenLoss) bool {
	code := func(f nodes.HiddenLoss) uintptr { return reflect.ValueOf(f).Pointer() }
	return code(loss) == code(nodes.SRS1) || code(loss) == code(nodes.SRS2)
}

func (s *session) scoringKernel(ctx context.Context, p *part, k kernel.Kernel) (kernel.Kernel, error) {
	if k == nil {
		k = kernel.Relative{Kernel: kernel.Gaussian{Sigma: 0.5}}
	}
	if err := checkBounded(k); err != nil {
		return nil, err
	}
	if _, relative := k.(kernel.Relative); !relative {
		return k, nil
	}
	outputs, err := p.output(ctx)
	if err != nil {
		return nil, err
	}
	sample, err := outputs.sample(ctx, s.head(256))
	if err != nil {
		return nil, err
	}
	return kernel.Resolve(k, dense.Float64s(sample), dense.RowSize(sample))
}

// checkBounded refuses a kernel that does not fall from a peak at r = 0 to nothing: no Gram matrix is ideal under it.
func checkBounded(k kernel.Kernel) error {
	if err := kernel.Check(k); err != nil {
		return errors.Wrap(err, "the next layer's kernel")
	}
	if relative, ok := k.(kernel.Relative); ok {
		k = relative.Kernel
	}
	if k.Radial() {
		peak, _ := k.At(0)
		if far, _ := k.At(1e100); peak > 0 && !math.IsInf(peak, 0) && math.Abs(far) < peak/100 {
			return nil
		}
	}
	return errors.Errorf("the next layer's kernel, a %T, is unbounded or does not vanish far away, so it has no ideal Gram matrix to train towards: use a kernel such as the Gaussian there, or backpropagation", k)
}

func (o *hiddenObjective) cost(output, targets *gorgonia.Node) (*gorgonia.Node, bool, error) {
	loss, err := o.loss(o.kernel, output, nodes.Ideal{Targets: targets, Kernel: o.ideal})
	if err == nil && (loss == nil || !loss.IsScalar()) {
		err = errors.New("the hidden loss must return a scalar")
	}
	return loss, true, err
}

func (o *hiddenObjective) targets(rows []int) *tensor.Dense { return o.targetsOf(rows, false) }

func (o *hiddenObjective) compile(hidden, targets *tensor.Dense) error {
	return replay.Build(func() error {
		g := gorgonia.NewGraph()
		h, t := replay.Variable(g, "hidden", hidden), replay.Variable(g, "targets", targets)
		loss, _, lossErr := o.cost(h, t)
		gram, gramErr := nodes.Gram(o.kernel, h, h)
		ideal, idealErr := nodes.Ideal{Targets: t, Kernel: o.ideal}.Matrix()
		err := cmp.Or(lossErr, gramErr, idealErr)
		if err == nil {
			o.scorer, err = replay.Compile(gorgonia.Nodes{h, t}, gorgonia.Nodes{loss, gram, ideal}, nil)
		}
		return err
	})
}

// similarities are sums over the pairs of distinct rows.
type similarities struct{ pairs, gram, ideal, both float64 }

func (o *hiddenObjective) judge(ctx context.Context, outputs *source, result *model.Stage) (score, noise float64, err error) {
	rows := o.judged()
	batches := (len(rows) + 255) / 256
	size := len(rows) / batches
	var sums similarities
	result.Loss, result.Alignment = 0, 0
	for batch := range slices.Chunk(rows[:batches*size], size) {
		hidden, err := outputs.sample(ctx, batch)
		if err != nil {
			return 0, 0, err
		}
		hidden, targets := dense.Over(hidden.Dtype(), hidden.Raw, size, dense.RowSize(hidden)), o.targets(batch)
		if o.scorer == nil {
			if err := o.compile(hidden, targets); err != nil {
				return 0, 0, err
			}
		}
		values, err := o.scorer.Run(hidden, targets)
		if err != nil {
			return 0, 0, err
		}
		gram, ideal := dense.Float64s(values[1]), dense.Float64s(values[2])
		result.Loss += dense.Float64s(values[0])[0] / float64(batches)
		result.Alignment += floats.Dot(gram, ideal) / math.Sqrt(floats.Dot(gram, gram)*floats.Dot(ideal, ideal)) / float64(batches)
		for i := range size {
			gram[i*size+i], ideal[i*size+i] = 0, 0
		}
		sums = similarities{sums.pairs + float64(size*(size-1)), sums.gram + floats.Sum(gram), sums.ideal + floats.Sum(ideal), sums.both + floats.Dot(gram, ideal)}
	}
	if math.IsNaN(result.Loss+result.Alignment) || math.IsInf(result.Loss, 0) {
		return 0, 0, errors.Wrap(train.ErrDiverged, "its outputs are not finite (lower the learning rate)")
	}
	return result.Loss, math.Abs(result.Loss) / 100, o.diagnose(sums)
}

func (o *hiddenObjective) diagnose(s similarities) error {
	const enoughPairs = 20
	peak, _ := o.kernel.At(0)
	alike, unlike := s.ideal/peak, s.pairs-s.ideal/peak
	o.epochs++
	o.blur = 1
	if unlike >= enoughPairs {
		o.blur = 1 - (s.gram-s.both/peak)/unlike/peak
	}
	// Rows that should be alike are a hundred times less so than a layer that knew nothing would make them.
	if alike >= enoughPairs && s.both/s.ideal/peak < alike/s.pairs/100 {
		return errors.Wrapf(ErrCollapsed, "every pair of rows is far apart by epoch %d: lower the learning rate or raise the next layer's sigma", o.epochs)
	}
	return nil
}
