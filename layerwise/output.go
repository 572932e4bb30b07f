package layerwise

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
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

	// SRS is the output loss of Duan et al.'s Theorem 4.3, plus Penalty·Σ‖w‖². It is the mean of (g − h)² over
	// pairs of rows: h is a Gaussian, with σ = 1, of their outputs, and g is 1 within a class and otherwise 0.
	// The model gains a last nodes.Dense, which picks the class whose mean output is nearest.
	SRS OutputLoss = "srs"
)

type outputObjective struct {
	*session
	kind      OutputLoss
	smoothing float64
	takesLone bool
	node      func(scores, targets *gorgonia.Node) (*gorgonia.Node, error)
	loss      elementwise.RowLoss[float64]
	scores    []float64    // of the judged rows, when last judged
	means     *nearestMean // under SRS, likewise
}

func (s *session) outputObjective(kind OutputLoss) (*outputObjective, error) {
	o := &outputObjective{session: s, kind: kind}
	switch classify := s.classes != nil; {
	case classify && (kind == "" || kind == CrossEntropy):
		o.kind, o.node, o.loss = CrossEntropy, nodes.CrossEntropy, elementwise.CrossEntropy[float64]
	case classify && kind == Hinge:
		o.node, o.loss = nodes.Hinge, elementwise.Hinge[float64]
	case classify && kind == SRS && s.ClassWeights != nil:
		return nil, errors.Errorf("ClassWeights does not apply to the output loss %q, which scores pairs of rows", SRS)
	case classify && kind == SRS:
		o.node = srsOfOutputs
	case !classify && (kind == "" || kind == SquaredError):
		o.node, o.loss = nodes.SquaredError, elementwise.SquaredError[float64]
	default:
		return nil, errors.Errorf("the output loss %q does not apply: classes take %q, %q or %q, and regression takes %q",
			kind, CrossEntropy, Hinge, SRS, SquaredError)
	}
	return o, nil
}

// lone reports whether a user's graph has one score for two classes.
func (o *outputObjective) lone(columns int) bool {
	return o.takesLone && columns == 1 && len(o.classes) == 2
}

// loneSigns make both classes' scores of that one. Their softmax is then its sigmoid, and their hinge loss twice its own.
func (o *outputObjective) loneSigns() []float64 {
	if o.kind == Hinge {
		return []float64{-1, 1}
	}
	return []float64{0, 1}
}

func (o *outputObjective) cost(output, targets *gorgonia.Node) (*gorgonia.Node, bool, error) {
	if o.lone(output.Shape()[1]) {
		both := replay.Variable(output.Graph(), "signs", dense.From(output.Dtype(), o.loneSigns(), 1, 2))
		var err error
		if output, err = op.Linear(output, both, nil); err != nil {
			return nil, false, err
		}
	}
	if got := output.Shape()[1]; got != o.outputs() {
		return nil, false, errors.Errorf("it has %d outputs, but the data has %d classes or targets", got, o.outputs())
	}
	loss, err := o.node(output, targets)
	return loss, o.kind != Hinge, err
}

func (o *outputObjective) targets(rows []int) *tensor.Dense {
	targets := o.targetsOf(rows, o.classWeight) // the rows' own weights decide how often they are drawn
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
	if o.lone(dense.RowSize(sample)) {
		var both []float64
		for _, score := range o.scores {
			both = append(both, floats.ScaleTo(make([]float64, 2), score, o.loneSigns())...)
		}
		o.scores = both
	}
	if o.kind == SRS {
		if o.means, err = o.findMeans(ctx, outputs); err != nil {
			return 0, 0, err
		}
		result.Loss, o.scores = o.meanSRS(rows, o.scores), o.means.scores(o.scores)
	} else {
		targets := dense.Float64s(o.targetsOf(rows, o.classWeight))
		result.Loss = o.meanLoss(func(i int) []float64 { return o.scores[i*p:][:p] }, targets)
	}
	var errs, total, squares float64
	for i, row := range rows {
		weight := o.weight(row)
		errs += weight * o.miss(row, o.scores[i*p:][:p])
		total, squares = total+weight, squares+o.weights[row]*o.weights[row]
	}
	// Rows of unequal weights tell as much as this many of equal ones.
	n := math.Pow(o.sumOfWeights(rows), 2) / squares
	if result.Error = errs / total; o.classes == nil {
		result.Error = math.Sqrt(result.Error)
		return result.Error, result.Error / math.Sqrt(8*n), nil
	}
	return result.Error, max(1/n, math.Sqrt(result.Error*(1-result.Error)/n)/2), nil
}

// miss returns 1 for a row that is misclassified, or its mean squared error in the targets' own units.
func (o *outputObjective) miss(row int, scores []float64) (miss float64) {
	if o.classes != nil {
		if floats.MaxIdx(scores) != o.labels[row] {
			return 1
		}
		return 0
	}
	for j, score := range scores {
		miss += math.Pow((score-o.session.targets[row*len(scores)+j])*o.deviation[j], 2) / float64(len(scores))
	}
	return miss
}

// meanLoss returns the weighted mean loss of the judged rows, given each one's scores by its place among them.
func (o *outputObjective) meanLoss(scores func(i int) []float64, targets []float64) (sum float64) {
	rows, p := o.judged(), o.outputs()
	for i, row := range rows {
		sum += o.weights[row] * o.loss(scores(i), targets[i*p:][:p], nil, 0)
	}
	return sum / o.sumOfWeights(rows)
}

// temperature returns the divisor under which a softmax of hinge or smoothed scores fits the judged rows best.
// As in Platt's method, the labels are smoothed so that separable rows do not drive it to zero.
func (o *outputObjective) temperature() float64 {
	rows, p := o.judged(), o.outputs()
	targets := smooth(dense.Float64s(o.targetsOf(rows, func(row int) float64 { return o.weights[row] })), p, 1/float64(len(rows)+2))
	candidates := floats.LogSpan(make([]float64, 41), 1.0/64, 16)
	losses, scaled := make([]float64, len(candidates)), slices.Clone(o.scores)
	for i, t := range candidates {
		losses[i] = elementwise.RowLoss[float64](elementwise.CrossEntropy[float64]).Mean(floats.ScaleTo(scaled, 1/t, o.scores), targets, nil, p, 0)
	}
	return candidates[floats.MinIdx(losses)]
}
