// Package objective holds what a stage is trained for: an output loss, or a hidden loss under the next layer's kernel.
package objective

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Loss is a layerwise.OutputLoss.
type Loss string

// The output losses.
const (
	CrossEntropy Loss = "cross-entropy"
	Hinge        Loss = "hinge"
	SquaredError Loss = "squared-error"
	SRS          Loss = "srs"
)

// Output is the objective of a part that predicts the labels or targets.
type Output struct {
	// AllowsOneLogit lets a user's graph have one score for two classes.
	AllowsOneLogit bool

	data      *rows.Data
	kind      Loss
	smoothing float64
	node      func(scores, targets *gorgonia.Node) (*gorgonia.Node, error)
	rowLoss   elementwise.RowLoss[float64]
	scores    []float64    // of the scored rows, when last validated
	means     *nearestMean // under SRS, likewise
}

// NewOutput returns the objective under a loss, or "" for the task's default, with labels smoothed by some share.
func NewOutput(data *rows.Data, kind Loss, smoothing float64) (*Output, error) {
	o := &Output{data: data, kind: kind, smoothing: smoothing}
	switch classify := data.Classes != nil; {
	case classify && (kind == "" || kind == CrossEntropy):
		o.kind, o.node, o.rowLoss = CrossEntropy, nodes.CrossEntropy, elementwise.CrossEntropy[float64]
	case classify && kind == Hinge:
		o.node, o.rowLoss = nodes.Hinge, elementwise.Hinge[float64]
	case classify && kind == SRS:
		o.node = srsOfOutputs
	case !classify && (kind == "" || kind == SquaredError):
		o.kind, o.node, o.rowLoss = SquaredError, nodes.SquaredError, elementwise.SquaredError[float64]
	default:
		return nil, setting.Errorf("{OutputLoss} %q does not apply: classes take %q, %q or %q, and regression takes %q",
			kind, CrossEntropy, Hinge, SRS, SquaredError)
	}
	if smoothing != 0 && !(smoothing > 0 && smoothing < 1 && o.kind == CrossEntropy) {
		return nil, setting.Invalid("Smoothing", smoothing, "lie between 0 and 1, and applies only to cross-entropy")
	}
	return o, nil
}

// Logits reports whether training makes the outputs logits, which need no temperature.
func (o *Output) Logits() bool { return o.kind == CrossEntropy && o.smoothing == 0 }

// Traits implements [trainer.Objective].
func (o *Output) Traits() trainer.Traits {
	return trainer.Traits{Pairwise: o.kind == SRS, PlainNorms: o.kind == Hinge, Baseline: o.baseline}
}

// signs returns the factors that turn one logit into both classes' scores, or nil if there are that many already.
// Their softmax is then its sigmoid, and their hinge loss twice its own.
func (o *Output) signs(columns int) []float64 {
	switch {
	case !o.AllowsOneLogit || columns != 1 || len(o.data.Classes) != 2:
		return nil
	case o.kind == Hinge:
		return []float64{-1, 1}
	}
	return []float64{0, 1}
}

// Loss implements [trainer.Objective].
func (o *Output) Loss(output, targets *gorgonia.Node) (_ *gorgonia.Node, err error) {
	if signs := o.signs(output.Shape()[1]); signs != nil {
		if output, err = op.Linear(output, replay.Variable(output.Graph(), "signs", o.data.Tensor(signs)), nil); err != nil {
			return nil, err
		}
	}
	if got := output.Shape()[1]; got != o.data.Outputs {
		return nil, errors.Errorf("it has %d outputs, but the data has %d classes or targets", got, o.data.Outputs)
	}
	return o.node(output, targets)
}

// Targets implements [trainer.Objective]. The rows' own weights are left out, since they decide how often a row is drawn.
func (o *Output) Targets(some []int) *tensor.Dense {
	targets := o.data.Encoded(some)
	if o.smoothing != 0 {
		floats.Scale(1-o.smoothing, targets)
		floats.AddConst(o.smoothing/float64(o.data.Outputs), targets)
	}
	return o.data.Tensor(targets)
}

// Validate implements [trainer.Objective]. Its noise is half a standard error:
// epochs are compared on the same rows, so most of their errors are shared.
func (o *Output) Validate(ctx context.Context, outputs *rows.Source, result *model.Stage) (score, noise float64, err error) {
	scored := o.data.Select(o.data.Scored())
	if o.scores, err = Finite(outputs.Gather(ctx, o.data.Scored())); err != nil {
		return 0, 0, err
	}
	if signs := o.signs(dense.Size(outputs.Shape)); signs != nil {
		o.scores = compute.Product(simd.Dense(o.scores, len(o.scores), 1).N(), simd.Dense(signs, 1, 2).N()).Data
	}
	if o.kind == SRS {
		if o.means, err = findMeans(ctx, o.data, outputs); err != nil {
			return 0, 0, err
		}
		result.Loss, o.scores = meanSRS(scored, o.scores), o.means.scores(o.scores)
	} else {
		result.Loss = o.meanLoss(o.scores)
	}
	predicted := o.data.Scaling.Decode(slices.Clone(o.scores))
	result.Error = metrics.ErrorOf(scored, predicted)
	// Rows of unequal weights tell as much as this many of equal ones.
	n := math.Pow(floats.Sum(scored.Weights), 2) / floats.Dot(scored.Weights, scored.Weights)
	if scored.Classes == nil {
		return result.Error, result.Error / math.Sqrt(8*n), nil
	}
	return result.Error, max(1/n, math.Sqrt(result.Error*(1-result.Error)/n)/2), nil
}

// Finite returns the values of some outputs that have just been gathered, or the error of a part that has diverged.
func Finite(outputs *tensor.Dense, err error) ([]float64, error) {
	switch {
	case err != nil:
		return nil, err
	case dense.FirstNonFinite(outputs) >= 0:
		return nil, errNotFinite()
	}
	return dense.Float64s(outputs), nil
}

func errNotFinite() error {
	return setting.Errorf("its outputs are not finite (lower {Rate}): %v", train.ErrDiverged)
}

// meanLoss returns the weighted mean loss of the scored rows' scores.
func (o *Output) meanLoss(scores []float64) float64 {
	scored, p := o.data.Scored(), o.data.Outputs
	targets, losses := o.data.Encoded(scored), make([]float64, len(scored))
	for i := range losses {
		losses[i] = o.rowLoss(scores[i*p:][:p], targets[i*p:][:p], nil, 0)
	}
	return stat.Mean(losses, o.data.Select(scored).Weights)
}

// baseline returns the loss, on the scored rows, of the best scores that are the same for every row.
func (o *Output) baseline() float64 {
	scored := o.data.Select(o.data.Scored())
	guess, targets := make([]float64, scored.Outputs), scored.Encode(o.data.Scaling)
	for row, weight := range scored.Normalized().Weights { // the mean of the scaled targets, or each class's share
		floats.AddScaled(guess, weight/float64(scored.Len()), targets[row*scored.Outputs:][:scored.Outputs])
	}
	if o.kind == SRS {
		alike := floats.Dot(guess, guess)
		return alike * (1 - alike)
	}
	for j, mean := range guess {
		switch o.kind {
		case CrossEntropy:
			guess[j] = math.Log(max(mean, 1e-12))
		case Hinge:
			guess[j] = math.Copysign(1, mean-0.5)
		}
	}
	return o.meanLoss(slices.Repeat(guess, scored.Len()))
}

// Temperature returns the divisor under which a softmax of the last validated scores fits their rows best.
func (o *Output) Temperature() float64 {
	scored := o.data.Select(o.data.Scored())
	temperature, _ := metrics.Temperature(scored, o.scores, metrics.Platt(scored.Len()))
	return temperature
}

// Predicted returns the last validated scores as targets, or as probabilities at a temperature, which may be 0 for 1.
func (o *Output) Predicted(temperature float64) []float64 {
	if o.data.Classes == nil {
		return o.data.Scaling.Decode(slices.Clone(o.scores))
	}
	return metrics.Softmax(slices.Clone(o.scores), o.data.Outputs, cmp.Or(temperature, 1))
}
