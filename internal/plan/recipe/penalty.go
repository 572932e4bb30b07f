package recipe

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/conformal"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
)

// smallTable is the most rows for which penalties are compared. More rows overfit less, and cost more.
const smallTable = 3000

// A PenaltySearch fits a small table, after cross-validating its penalty. That shows how strong a penalty its noise calls for,
// and how far the model's probabilities can be trusted on rows that it has not seen.
type PenaltySearch struct {
	Data    *dataset.Set
	Options layerwise.Options
	// Factors on the default penalty are tried in turn, while each does better. They begin with 1.
	Factors []float64
	// Fit trains under the default penalty times a factor.
	Fit func(ctx context.Context, data *dataset.Set, options layerwise.Options, factor float64) (*model.Model, error)
	// Validates says that Fit holds rows out of the whole table, and so finds a temperature and a score itself.
	// NeedsHoldout says that it cannot do without them.
	Validates, NeedsHoldout bool
	// Images says that images are cross-validated too, whatever that costs.
	Images bool
}

// An outcome is what a factor made of the rows that were held out, for classes at the best temperature.
type outcome struct {
	factor, loss, temperature float64
	rows                      []int
	task.Task
	predicted []float64
}

// Run returns the model of all the data. A run whose validation the caller has settled is simply fitted.
func (p PenaltySearch) Run(ctx context.Context) (*model.Model, error) {
	const fewest = 30
	WarnOfExtremeTargets(p.Data, p.Options)
	if p.Data.Len() > smallTable {
		p.Factors = p.Factors[:1]
	}
	settled := p.Options.Validation != nil || p.Options.Holdout != 0 || p.Data.X.Dims() > 2 && !p.Images || p.Data.Len() < fewest
	if !settled && !p.NeedsHoldout && p.Data.IsSeries() { // the latest rows are the ones that a forecast needs most
		p.Options.Holdout, p.Validates = -1, false
	}
	fewGroups := p.Data.Groups != nil && len(dense.Members(p.Data.Groups)) < 500 // a tenth of them would say little
	if settled || len(p.Factors) == 1 && p.Validates && !fewGroups {
		return p.Fit(ctx, p.Data, p.Options, 1)
	}
	best := outcome{factor: 1, loss: math.Inf(1)}
	for _, factor := range p.Factors {
		// A fold may fail where the whole does not, as when it lacks a class. Any other failure recurs below.
		o, err := p.try(ctx, factor)
		if err != nil || halt.Asked(p.Options.Stop) || !(o.loss < best.loss) {
			break
		}
		best = o
	}
	m, err := p.Fit(ctx, p.Data, p.Options, best.factor)
	if errors.Is(err, layerwise.ErrCollapsed) && best.factor != 1 {
		m, err = p.Fit(ctx, p.Data, Aside(p.Options, "again, with less penalty"), 1)
	}
	if err != nil || best.rows == nil {
		return m, err
	}
	return p.calibrate(ctx, m.Spec(), best)
}

// calibrate gives the model of all the rows the score, and the temperature or the intervals, that its folds had.
func (p PenaltySearch) calibrate(ctx context.Context, spec model.Spec, o outcome) (*model.Model, error) {
	regime := holdout.RegimeOf(p.Data)
	method := map[holdout.Regime]string{
		holdout.NewRows: "cross-validation", holdout.NewGroups: "cross-validation on whole groups",
		holdout.LaterDates: "forecasting the latest quarter of the dates",
	}[regime]
	scored := metrics.Batch{Task: o.Task, Predicted: o.predicted, Groups: dense.Pick(p.Data.Groups, o.rows), Times: dense.Pick(p.Data.Times, o.rows)}
	spec.Temperature, spec.Validations = o.temperature, []model.Validation{regime.Validation(method, scored)}
	if o.Classes == nil {
		s := conformal.SampleOf(p.Data.Select(o.rows), o.Task, task.Scaling{Unit: spec.TargetUnit})
		if s.Predicted = o.predicted; s.Horizon != nil {
			s.Horizon.Last += slices.Max(s.Ahead)
		}
		part, err := conformal.Fit(ctx, s)
		if err != nil {
			return nil, err
		}
		spec.Calibration = conformal.Of(part)
	}
	return model.New(spec)
}

// Unwarned drops the warnings of a model that is thrown away. The real one gives again those that hold for it.
func Unwarned(options layerwise.Options) layerwise.Options {
	if report := options.Progress; report != nil {
		options.Progress = func(p layerwise.Progress) {
			if p.Warning == "" {
				report(p)
			}
		}
	}
	return options
}

// try holds out folds in turn, until enough rows have been scored.
func (p PenaltySearch) try(ctx context.Context, factor float64) (o outcome, err error) {
	folds, enough := 4, 300
	if p.Data.IsSeries() {
		folds, enough = 2, 1
	} else if p.Data.Groups != nil { // a group says little more than one row
		enough *= p.Data.Len() / len(dense.Members(p.Data.Groups))
	}
	for fold := 0; fold < folds && len(o.rows) < enough; fold++ {
		training, heldOut, err := holdout.Fold(p.Data, folds, fold, p.Options.Seed)
		if err != nil || halt.Asked(p.Options.Stop) {
			return o, err
		}
		m, err := p.Fit(novelty.Skip(ctx), p.Data.Select(training), Aside(Unwarned(p.Options), "cross-validating"), factor)
		if err != nil {
			return o, err
		}
		spec := m.Spec()
		out, err := m.Represent(ctx, p.Data.Select(heldOut).X, len(spec.Layers))
		if err != nil {
			return o, err
		}
		scaling := task.Scaling{Mean: spec.TargetMean, Scale: spec.TargetScale, Unit: spec.TargetUnit, NonNegative: spec.NonNegative}
		o.rows, o.predicted = append(o.rows, heldOut...), append(o.predicted, scaling.Decode(dense.Float64s(out))...)
	}
	switch o.Task, err = task.OfFold(p.Data.Select(o.rows)); {
	case err != nil:
	case o.Classes == nil:
		o.loss = metrics.ErrorOf(o.Task, o.predicted)
	default:
		o.temperature, o.loss = metrics.Temperature(o.Task, o.predicted, metrics.Platt(o.Len()))
		metrics.Softmax(o.predicted, o.Outputs, o.temperature)
	}
	o.factor = factor
	return o, err
}
