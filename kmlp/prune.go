package kmlp

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

// Prune returns the model with the fewest first-layer centres whose validation error is at most margin above
// m's; for regression the margin is in the targets' units. data and c must be those that m was trained with.
// With fewer than 1000 validation rows, its answers on data must also stay within the margin of m's.
//
// It ranks the centres by how much of the layer's function each explains, and finds how many to keep by bisection, to within a
// tenth. Those that are kept move to stand in for the rest, and where that is not enough the network is fine-tuned
// briefly. If none can go, it returns m.
func Prune(ctx context.Context, m *model.Model, data *dataset.Set, c Config, margin float64) (*model.Model, error) {
	pruned, err := prune(ctx, m, data, c, margin)
	return pruned, setting.InCall(err, "kmlp.Prune")
}

func prune(ctx context.Context, m *model.Model, data *dataset.Set, c Config, margin float64) (*model.Model, error) {
	switch {
	case m == nil || len(m.Stages()) == 0 || !m.Stages()[0].Validated:
		return nil, setting.Errorf("it needs a model that was trained with validation data: set {Holdout}")
	case c.Memory < 0:
		return nil, setting.Invalid("Memory", c.Memory, "be positive")
	case !(margin >= 0):
		return nil, errors.Errorf("the margin is %v, but must not be negative", margin)
	}
	below, layers, err := expansions(m)
	if err != nil {
		return nil, err
	}
	c.Checkpoint, c.CheckpointEvery = "", 0
	d, err := newDesign(data, c)
	if err != nil {
		return nil, err
	}
	if !kernel.Fused(layers[0].Kernel) {
		return nil, errors.Errorf("the first layer's kernel, a %T, is no function of r² alone or of x·y alone", layers[0].Kernel)
	}
	began := time.Now()
	within, err := d.newTolerance(ctx, m, margin)
	if err != nil {
		return nil, err
	}
	first, bytes := layers[0], cmp.Or(c.Memory/8, 400<<20)
	centers := simd.Dense(dense.Float64s(first.Centers), first.Count, dense.RowSize(first.Centers))
	ranking := linalg.NewRanking(first.Kernel, centers, simd.Dense(dense.Float64s(first.Alpha), first.Count, first.Width), bytes)
	distance, _ := kernel.MedianDistance(centers.Data, centers.Cols) // 0 if they all coincide, and need not move
	rate := 0.12 * distance / math.Sqrt(float64(centers.Cols))
	stopped := func() bool { return ctx.Err() != nil || halt.Asked(c.Stop) }
	reduce := reduceIn[float32]
	if first.Centers.Dtype() == tensor.Float64 {
		reduce = reduceIn[float64]
	}

	most := int(math.Sqrt(float64(bytes / 8))) // whose kernel matrix fits
	best, tooFew, enough := m, 0, min(first.Count, most)
	for enough-tooFew > max(1, enough/10) && !halt.Asked(c.Stop) {
		count := (tooFew + enough) / 2
		reduced, err := reduce(*first, dense.Select(first.Centers, ranking.Top(count)), rate, stopped)
		if err != nil {
			return nil, err
		}
		candidate, err := d.acceptable(ctx, within, below, reduced)
		switch {
		case candidate != nil:
			best, enough = candidate, count
		case err == nil || errors.Is(err, train.ErrDiverged):
			tooFew = count
		default:
			return nil, err
		}
	}
	switch {
	case best != m:
		spec := best.Spec()
		spec.Stages = best.Stages()
		last := &spec.Stages[len(spec.Stages)-1]
		last.Name, last.Duration = "pruning", time.Since(began)
		return model.New(spec)
	case most < first.Count*9/10 && !halt.Asked(c.Stop):
		return nil, setting.Errorf("%d centres are too few for the margin, and there is no room to try more: raise {Memory} or the margin", most)
	}
	return m, nil
}

// acceptable returns the whole model with another first kernel layer, which has this many layers below it.
// It is fine-tuned only if that is needed, and nil if even then it is not within the tolerance.
func (d *design) acceptable(ctx context.Context, within *tolerance, below int, first *nodes.Expansion) (*model.Model, error) {
	spec := within.whole.Spec()
	spec.Layers = slices.Concat(spec.Layers[:below], []nodes.Layer{first}, spec.Layers[below+1:])
	reduced, err := model.New(spec)
	if err != nil {
		return nil, err
	}
	alpha := dense.Float64s(first.Alpha)
	rate := 0.01 * floats.Norm(alpha, 2) / math.Sqrt(float64(len(alpha)))
	for _, stop := range []<-chan struct{}{halt.Now(), d.Stop} { // a stopped stage only scores its layers
		candidate, err := d.fineTune(ctx, reduced, spec.Layers[:below], rate, stop)
		if err != nil {
			return nil, err
		}
		switch accepted, err := within.accepts(ctx, candidate); {
		case err != nil:
			return nil, err
		case accepted:
			return candidate, nil
		}
	}
	return nil, nil
}

// reduceIn returns a layer that computes nearly what layer does, on centres that start at kept.
func reduceIn[T simd.Float](layer nodes.Expansion, kept *tensor.Dense, rate float64, stopped func() bool) (*nodes.Expansion, error) {
	whole := linalg.Machine[T]{Kernel: layer.Kernel, Centers: dense.Matrix[T](layer.Centers), Alpha: dense.Matrix[T](layer.Alpha)}
	small, err := whole.Reduce(dense.Matrix[T](kept), rate, stopped)
	if err != nil {
		return nil, err
	}
	layer.Count = dense.Len(kept)
	layer.Centers, layer.Alpha = dense.Of(small.Centers.Data, kept.Shape()...), dense.Of(small.Alpha.Data, layer.Count, layer.Width)
	return &layer, nil
}

// fineTune briefly trains the layers of m that lie above the prepared ones.
func (d *design) fineTune(ctx context.Context, m *model.Model, prepared []nodes.Layer, rate float64, stop <-chan struct{}) (*model.Model, error) {
	options := d.Options
	options.Stop = stop
	stack, err := layerwise.NewStack(d.data, options)
	if err != nil {
		return nil, err
	}
	defer stack.Close()
	if err := stack.Prepare(ctx, prepared...); err != nil {
		return nil, err
	}
	brief := recipe.Schedule(train.Config{}, train.Config{BatchSize: d.batch(), Rate: rate, Schedule: train.Cosine(0.1)}, d.rows, 200, 1)
	return stack.FineTune(ctx, m, layerwise.Stage{Train: brief}, d.OutputLoss)
}
