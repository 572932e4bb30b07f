package layerwise

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/halt"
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
	kernel scoring
	ideal  kernel.Kernel
	loss   nodes.HiddenLoss
	scorer *replay.Program // computes the loss, G and G* of one batch
	epochs int
	blur   float64 // how far the mean similarity of unlike rows is below the kernel's peak, as a fraction
}

// trainHidden trains a part under the next layer's kernel.
func (s *session) trainHidden(ctx context.Context, p *part, next scoring, loss nodes.HiddenLoss, c train.Config, penalty float64) (result model.Stage, err error) {
	objective := func(loss nodes.HiddenLoss) *hiddenObjective {
		o := &hiddenObjective{session: s, kernel: next, loss: loss, ideal: kernel.Polynomial{Scale: next.peak, Degree: 1}}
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
	result.Kernel = next.Kernel
	return result, err
}

// needsWarmStart recognises the two losses that pushing every pair apart nearly satisfies, where their gradient vanishes.
func needsWarmStart(loss nodes.HiddenLoss) bool {
	code := func(f nodes.HiddenLoss) uintptr { return reflect.ValueOf(f).Pointer() }
	return code(loss) == code(nodes.SRS1) || code(loss) == code(nodes.SRS2)
}

func (o *hiddenObjective) cost(output, targets *gorgonia.Node) (*gorgonia.Node, bool, error) {
	loss, err := o.loss(o.kernel.Kernel, output, nodes.Ideal{Targets: targets, Kernel: o.ideal})
	if err == nil && (loss == nil || !loss.IsScalar()) {
		err = errors.New("the hidden loss must return a scalar")
	}
	return loss, true, err
}

func (o *hiddenObjective) targets(rows []int) *tensor.Dense {
	return o.targetsOf(rows, func(int) float64 { return 1 })
}

func (o *hiddenObjective) compile(hidden, targets *tensor.Dense) error {
	return replay.Build(func() error {
		g := gorgonia.NewGraph()
		h, t := replay.Variable(g, "hidden", hidden), replay.Variable(g, "targets", targets)
		loss, _, lossErr := o.cost(h, t)
		gram, gramErr := nodes.Gram(o.kernel.Kernel, h, h)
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
	rows := o.inProportion(o.judged())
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
	peak := o.kernel.peak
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
