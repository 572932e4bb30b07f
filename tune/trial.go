package tune

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/setting"
)

// ErrInvalid is the cause of an error when settings or data cannot work, so that trying again is pointless.
// A trial that diverges or collapses is no error: see [Result.Failure].
var ErrInvalid = errors.New("cannot tune")

// A Trial is a network, the way to train it and the way to cross-validate it. It has no defaults:
// its [Result] depends on these fields and the data alone.
type Trial struct {
	// Seed deals the folds and starts the weights.
	Seed uint64 `json:"seed"`
	// Rows of the data, a stratified sample if it has more, are dealt into Folds.
	// The first Scored of those are held out in turn.
	Rows   int `json:"rows"`
	Folds  int `json:"folds"`
	Scored int `json:"scored"`
	// Metric and Goal are as in [Config].
	Metric string     `json:"metric,omitempty"`
	Goal   model.Goal `json:"goal,omitzero"`
	// Exact makes centres of the rows themselves, as in layerwise.Options.
	Exact bool `json:"exact,omitempty"`

	// Tabular is the network of package tabular, which has no settings. Otherwise those below describe a kernel MLP.
	Tabular bool `json:"tabular,omitempty"`

	Standardize bool `json:"standardize,omitempty"`
	// Unskew then draws in the features' long tails, as nodes.Unskew does, and standardises them again.
	Unskew bool `json:"unskew,omitempty"`
	// Scales, if set, first learns a scale for each feature, under a machine of its own on random features.
	Scales *Layer           `json:"scales,omitempty"`
	Form   kmlp.Form        `json:"form"`
	Method layerwise.Method `json:"method"`
	Hidden []Layer          `json:"hidden,omitempty"`
	Output Layer            `json:"output"`
}

// A Layer is one kernel layer of a [Trial].
type Layer struct {
	// Kernel is one of kernel.Names. Only the first layer may have one without a bandwidth.
	Kernel string `json:"kernel"`
	// Bandwidth is a radial kernel's σ. In the first layer it is a multiple of the median distance between rows.
	Bandwidth float64 `json:"bandwidth,omitempty"`
	Degree    int     `json:"degree,omitempty"` // of the polynomial kernel
	// Centers is the number of random features, or of centres if there are rows enough.
	Centers int `json:"centers"`
	Width   int `json:"width,omitempty"` // of a hidden layer

	// Under backpropagation the output's Training is that of the whole network, and a hidden layer has none.
	Training
}

// Training says how a [Layer] is trained. The rate falls along half a cosine, after a short rise if centres are learnt.
type Training struct {
	Loss      Loss    `json:"loss,omitempty"`
	Penalty   float64 `json:"penalty,omitempty"` // as in layerwise.Stage
	Solver    Solver  `json:"solver,omitempty"`
	Rate      float64 `json:"rate,omitempty"`
	Epochs    int     `json:"epochs,omitempty"`
	BatchSize int     `json:"batch,omitempty"`
}

// A Loss is "alignment", "srs1", "srs2", "plain-srs1" or "plain-srs2" in a hidden layer, and otherwise a layerwise.OutputLoss.
type Loss string

// A Solver is "adam", "sgd", "momentum" or "rmsprop".
type Solver string

// String gives the settings that a search varies, from the input up.
func (t Trial) String() string {
	if t.Tabular {
		return "tabular"
	}
	var parts []string
	if t.Unskew {
		parts = append(parts, "unskew")
	}
	if t.Scales != nil {
		parts = append(parts, "scales")
	}
	for i, l := range t.layers() {
		var words []string
		switch {
		case i > 0:
		case l.Bandwidth > 0:
			words = append(words, fmt.Sprintf("%s %g", l.Kernel, l.Bandwidth))
		default:
			words = append(words, l.Kernel)
		}
		if l.Width > 0 {
			words = append(words, fmt.Sprint("width ", l.Width))
		}
		if l.Loss != "" {
			words = append(words, string(l.Loss), fmt.Sprintf("penalty %g", l.Penalty))
		}
		parts = append(parts, strings.Join(words, ", "))
	}
	return strings.Join(parts, " → ")
}

func (t Trial) layers() []Layer { return append(slices.Clone(t.Hidden), t.Output) }

// key is the same for equal trials. Only numbers that are not finite fail to encode, and check refuses those.
func (t Trial) key() string {
	text, _ := json.Marshal(t)
	return string(text)
}

func (t Trial) check(p Problem) error {
	switch {
	case t.Rows < 1 || t.Rows > p.Rows:
		return setting.Errorf("{Rows} is %d, but must be from 1 to the data's %d", t.Rows, p.Rows)
	case t.Folds < 2 || t.Folds > t.Rows:
		return setting.Errorf("{Folds} is %d, but must be from 2 to the number of rows, %d", t.Folds, t.Rows)
	case t.Rows-(t.Rows+t.Folds-1)/t.Folds < 2:
		return errors.Errorf("%d rows in %d folds leave too few to train on", t.Rows, t.Folds)
	case t.Scored < 1 || t.Scored > t.Folds:
		return setting.Errorf("{Scored} is %d, but must be from 1 to {Folds}, %d", t.Scored, t.Folds)
	}
	return cmp.Or(t.checkMetric(p), t.checkNetwork(p))
}

func (t Trial) checkNetwork(p Problem) error {
	err := cmp.Or(
		setting.Inapplicable("to regression", map[setting.Name]bool{"Goal": !t.Goal.IsZero() && p.Classes == 0}),
		setting.Inapplicable("to images", map[setting.Name]bool{
			"Tabular": t.Tabular && p.Images, "Standardize": t.Standardize && p.Images, "Scales": t.Scales != nil && p.Images,
		}),
	)
	if t.Tabular {
		plain := Trial{Seed: t.Seed, Rows: t.Rows, Folds: t.Folds, Scored: t.Scored, Metric: t.Metric, Goal: t.Goal, Exact: t.Exact, Tabular: true}
		if t.key() != plain.key() {
			return setting.Errorf("a kernel MLP's setting does not apply to a {Tabular} trial")
		}
		return err
	}
	err = cmp.Or(err,
		recipe.OneOf("Form", t.Form, kmlp.Fast, kmlp.Parametric, kmlp.RFF),
		recipe.OneOf("Method", t.Method, layerwise.Greedy, layerwise.Backprop, layerwise.FineTuned),
		setting.Inapplicable("to features that are not standardised", map[setting.Name]bool{"Unskew": t.Unskew && !t.Standardize}),
	)
	if s := t.Scales; s != nil {
		err = cmp.Or(err, errors.Wrap(cmp.Or(s.checkShape(true, false), p.checkOutputLoss("Loss", s.Loss), s.check()), "scales"))
	}
	for i, l := range t.layers() {
		hidden, trainingErr := i < len(t.Hidden), cmp.Or(p.checkOutputLoss("Loss", l.Loss), l.check())
		switch {
		case hidden && t.Method == layerwise.Backprop:
			trainingErr = setting.Inapplicable("to a hidden layer under backpropagation", map[setting.Name]bool{"Training": l.Training != Training{}})
		case hidden:
			trainingErr = cmp.Or(checkHiddenLoss("Loss", l.Loss), l.check())
		}
		err = cmp.Or(err, errors.Wrapf(cmp.Or(l.checkShape(i > 0 || t.Form == kmlp.RFF, hidden), trainingErr), "layer %d", i+1))
	}
	return err
}

func checkHiddenLoss(field setting.Name, loss Loss) error {
	return recipe.OneOf(field, string(loss), slices.Sorted(maps.Keys(hiddenLosses))...)
}

func (p Problem) checkOutputLoss(field setting.Name, loss Loss) error {
	return recipe.OneOf(field, layerwise.OutputLoss(loss), p.outputLosses()...)
}

func (l Layer) checkShape(mustBeRadial, hidden bool) error {
	names := kernel.Names()
	if mustBeRadial {
		names = radialKernels()
	}
	radial := slices.Contains(radialKernels(), l.Kernel)
	return cmp.Or(
		recipe.OneOf("Kernel", l.Kernel, names...),
		positiveIf(radial, "Bandwidth", l.Bandwidth, "to the "+l.Kernel+" kernel"),
		positiveIf(l.Kernel == polynomial, "Degree", l.Degree, "to the "+l.Kernel+" kernel"),
		positiveIf(hidden, "Width", l.Width, "to an output layer"),
		positive("Centers", l.Centers),
	)
}

func (t Training) check() error {
	if !(t.Penalty >= 0) || math.IsInf(t.Penalty, 0) {
		return setting.Invalid("Penalty", t.Penalty, "be finite and not negative")
	}
	return cmp.Or(
		recipe.OneOf("Solver", t.Solver, slices.Sorted(maps.Keys(solvers))...),
		positive("Rate", t.Rate), positive("Epochs", t.Epochs), positive("BatchSize", t.BatchSize),
	)
}

func positive[Number int | float64](field setting.Name, value Number) error {
	if value > 0 && !math.IsInf(float64(value), 0) {
		return nil
	}
	return setting.Invalid(field, value, "be positive and finite")
}

// positiveIf insists on a setting where it applies, and otherwise refuses it for the given reason.
func positiveIf[Number int | float64](applies bool, field setting.Name, value Number, reason string) error {
	if applies {
		return positive(field, value)
	}
	return setting.Inapplicable(reason, map[setting.Name]bool{field: value != 0})
}

// invalid makes ErrInvalid the cause of an error.
func invalid(err error) error {
	return errors.WithStack(fmt.Errorf("%w: %w", ErrInvalid, err))
}
