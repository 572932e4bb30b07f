package train

import (
	"cmp"
	"math"

	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
)

// Config says how to train. Its zero fields take the defaults of the package that it is given to; those stated here are [Run]'s.
type Config struct {
	Epochs    int // passes over the rows; 0 is 10
	BatchSize int // 0 is 128; never more than the rows

	// Solver makes a solver for each stage of training. Nil is [Adam].
	Solver func() gorgonia.Solver
	// Rate is the learning rate that Schedule scales. With no Solver, 0 is 0.001.
	// With one, 0 leaves the solver's own rate alone.
	Rate float64
	// Schedule varies the rate. Nil is Cosine(0).
	Schedule Schedule
	// WeightDecay shrinks every weight at each step, by this times the step's rate, whatever the solver. A negative one is none.
	WeightDecay float64

	// Patience is how many epochs in a row may be worse than the best, on validation data,
	// before training stops. 0 is half the epochs and at least 5; a negative number never stops.
	Patience int
	// Overfit, if above 0, ends training early once an epoch's validation score is this many times its loss, which it must be comparable to.
	// The rest of Schedule is then run through in a third as many epochs as have passed, since a high rate leaves poor weights.
	Overfit float64
}

// Or fills c's zero fields from defaults. A solver of the caller's own keeps its own rate.
func (c Config) Or(defaults Config) Config {
	c.Epochs, c.BatchSize = cmp.Or(c.Epochs, defaults.Epochs), cmp.Or(c.BatchSize, defaults.BatchSize)
	c.Patience, c.Overfit = cmp.Or(c.Patience, defaults.Patience), cmp.Or(c.Overfit, defaults.Overfit)
	if c.Solver == nil {
		c.Solver, c.Rate = defaults.Solver, cmp.Or(c.Rate, defaults.Rate)
	}
	if c.Schedule == nil && c.Rate != 0 {
		c.Schedule = defaults.Schedule
	}
	if c.WeightDecay == 0 && c.Rate != 0 {
		c.WeightDecay = defaults.WeightDecay
	}
	return c
}

// Check returns an error if a setting is out of range.
func (c Config) Check() error {
	switch {
	case c.Epochs < 0:
		return setting.Invalid("Epochs", c.Epochs, "be positive")
	case c.BatchSize < 0:
		return setting.Invalid("BatchSize", c.BatchSize, "be positive")
	case !(c.Overfit <= 0 || c.Overfit >= 1):
		return setting.Invalid("Overfit", c.Overfit, "be at least 1, or 0 or negative for no such end")
	case !(c.Rate >= 0) || math.IsInf(c.Rate, 0):
		return setting.Invalid("Rate", c.Rate, "be positive and finite")
	case c.Solver != nil && c.Rate == 0 && c.Schedule != nil:
		return setting.Errorf("a {Schedule} for a {Solver} of your own needs a {Rate} to scale")
	case !(c.WeightDecay < math.Inf(1)) || c.WeightDecay*c.Rate >= 1:
		return setting.Errorf("{WeightDecay} is %v, but must be below 1 / {Rate}", c.WeightDecay)
	case c.Solver != nil && c.Rate == 0 && c.WeightDecay > 0:
		return setting.Errorf("{WeightDecay} with a {Solver} of your own needs a {Rate}")
	}
	return nil
}

// newSolver returns a solver, and the function that sets its rate.
func (c Config) newSolver() (gorgonia.Solver, func(rate float64), error) {
	solver := c.Solver()
	if adaGrad, ok := solver.(*gorgonia.AdaGradSolver); ok && c.Rate != 0 {
		solver = &stretchedAdaGrad{solver: adaGrad}
	}
	var set func(float64)
	switch s := solver.(type) {
	case nil:
		return nil, nil, setting.Errorf("{Solver} returned nil")
	case interface{ SetRate(float64) }:
		set = s.SetRate
	case *gorgonia.VanillaSolver, *gorgonia.Momentum, *gorgonia.AdamSolver, *gorgonia.RMSPropSolver,
		*gorgonia.BarzilaiBorweinSolver, *gorgonia.AdamW:
		set = func(rate float64) { gorgonia.WithLearnRate(rate)(solver) }
	}
	switch {
	case c.Rate == 0:
		return solver, func(float64) {}, nil
	case set == nil:
		return nil, nil, setting.Errorf("the rate of a %T cannot be set: leave {Rate} at 0, or give the solver a method SetRate(float64)", solver)
	}
	return solver, set, nil
}

// A Schedule returns the factor on the learning rate at a step, counted from 0, of a run of this many steps.
type Schedule func(step, steps int) float64

// Constant keeps the rate as it is.
func Constant(_, _ int) float64 { return 1 }

// Cosine raises the rate in a line over the first fraction warmUp of the steps, then lowers it to zero along half a cosine.
func Cosine(warmUp float64) Schedule {
	return func(step, steps int) float64 {
		rising := int(warmUp * float64(steps))
		if step < rising {
			return float64(step+1) / float64(rising)
		}
		return (1 + math.Cos(math.Pi*float64(step-rising)/float64(steps-rising))) / 2
	}
}

// Staircase multiplies the rate by factor after every so many steps. Zhang et al. use Staircase(0.9, 1000).
func Staircase(factor float64, every int) Schedule {
	return func(step, _ int) float64 { return math.Pow(factor, float64(step/max(1, every))) }
}
