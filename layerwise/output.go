package layerwise

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// An OutputLoss is what the output layer minimises. The zero value is CrossEntropy for classes and SquaredError for regression.
type OutputLoss string

// The output losses, each with its penalty on the output units' norms.
const (
	CrossEntropy OutputLoss = "cross-entropy" // plus Penalty·Σ‖w‖²
	Hinge        OutputLoss = "hinge"         // one class against all, plus Penalty·Σ‖w‖
	SquaredError OutputLoss = "squared-error" // on standardised targets, plus Penalty·Σ‖w‖²
)

type outputObjective struct {
	*session
	kind      OutputLoss
	smoothing float64
	node      func(scores, targets *gorgonia.Node) (*gorgonia.Node, error)
	loss      compute.RowLoss[float64]
	scores    []float64 // of the judged rows, when last judged
}

func (s *session) outputObjective(kind OutputLoss) (*outputObjective, error) {
	o := &outputObjective{session: s, kind: kind}
	switch classify := s.classes != nil; {
	case classify && (kind == "" || kind == CrossEntropy):
		o.kind, o.node, o.loss = CrossEntropy, nodes.CrossEntropy, compute.CrossEntropy[float64]
	case classify && kind == Hinge:
		o.node, o.loss = nodes.Hinge, compute.Hinge[float64]
	case !classify && (kind == "" || kind == SquaredError):
		o.node, o.loss = nodes.SquaredError, compute.SquaredError[float64]
	default:
		return nil, errors.Errorf("the output loss %q does not apply: classes take %q or %q, and regression takes %q", kind, CrossEntropy, Hinge, SquaredError)
	}
	return o, nil
}

func (o *outputObjective) cost(output, targets *gorgonia.Node) (*gorgonia.Node, bool, error) {
	if got := output.Shape()[1]; got != o.outputs() {
		return nil, false, errors.Errorf("it has %d outputs, but the data has %d classes or targets", got, o.outputs())
	}
	loss, err := o.node(output, targets)
	return loss, o.kind != Hinge, err
}

func (o *outputObjective) targets(rows []int) *tensor.Dense {
	targets := o.targetsOf(rows, true)
	if o.smoothing == 0 {
		return targets
	}
	return dense.From(targets.Dtype(), smooth(dense.Float64s(targets), o.outputs(), o.smoothing), targets.Shape()...)
}

// smooth spreads a share of each row's weight evenly over its columns, in place.
func smooth(targets []float64, cols int, share float64) []float64 {
	for row := range slices.Chunk(targets, cols) {
		even := share * floats.Sum(row) / float64(cols)
		floats.Scale(1-share, row)
		floats.AddConst(even, row)
	}
	return targets
}

// judge takes half a standard error as its noise: epochs are compared on the same rows, so most of their errors are shared.
func (o *outputObjective) judge(ctx context.Context, outputs *source, result *model.Stage) (score, noise float64, err error) {
	rows, p := o.judged(), o.outputs()
	sample, err := outputs.sample(ctx, rows)
	if err != nil {
		return 0, 0, err
	}
	if dense.FirstNonFinite(sample) >= 0 {
		return 0, 0, errors.Wrap(train.ErrDiverged, "its outputs are not finite (lower the learning rate)")
	}
	o.scores = dense.Float64s(sample)
	targets, n := dense.Float64s(o.targetsOf(rows, true)), float64(len(rows))
	result.Loss = o.loss.Mean(o.scores, targets, nil, p, 0)
	var errs, total float64
	if o.classes == nil {
		for at, score := range o.scores {
			miss := (score - targets[at]) * o.deviation[at%p]
			errs += miss * miss
		}
		result.Error = math.Sqrt(errs / float64(len(targets)))
		return result.Error, result.Error / math.Sqrt(8*n), nil
	}
	for i, row := range rows {
		if total += o.weight(row); floats.MaxIdx(o.scores[i*p:][:p]) != o.labels[row] {
			errs += o.weight(row)
		}
	}
	result.Error = errs / total
	return result.Error, max(1/n, math.Sqrt(result.Error*(1-result.Error)/n)/2), nil
}

// temperature returns the divisor under which a softmax of hinge or smoothed scores fits the judged rows best.
// As in Platt's method, the labels are smoothed so that separable rows do not drive it to zero.
func (o *outputObjective) temperature() float64 {
	if o.kind != Hinge && o.smoothing == 0 {
		return 0
	}
	rows, p := o.judged(), o.outputs()
	targets := smooth(dense.Float64s(o.targetsOf(rows, false)), p, 1/float64(len(rows)+2))
	candidates := floats.LogSpan(make([]float64, 41), 1.0/64, 16)
	losses, scaled := make([]float64, len(candidates)), slices.Clone(o.scores)
	for i, t := range candidates {
		losses[i] = compute.RowLoss[float64](compute.CrossEntropy[float64]).Mean(floats.ScaleTo(scaled, 1/t, o.scores), targets, nil, p, 0)
	}
	return candidates[floats.MinIdx(losses)]
}
