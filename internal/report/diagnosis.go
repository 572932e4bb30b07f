package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// fewestJudgedRows is where a standard error begins to mean something.
const fewestJudgedRows = 30

// A diagnosis says which layer holds the model back.
type diagnosis struct {
	Headline, Evidence, Advice string
	layer                      string // or empty, for none
}

// worse reports whether the losses a exceed b, on the same rows, by two standard errors and by a twentieth.
func worse(a, b []float64) bool {
	excess, deviation := stat.MeanStdDev(floats.SubTo(make([]float64, len(a)), a, b), nil)
	return excess > 2*deviation/math.Sqrt(float64(len(a))) && excess > stat.Mean(b, nil)/20
}

// diagnose takes the findings from the input to the output layer. decline is how many times larger the model's error
// is on this data than it was on its validation rows.
func diagnose(findings []finding, u unit, decline float64) diagnosis {
	below, output := findings[:len(findings)-1], findings[len(findings)-1]
	switch rows := len(output.losses); {
	case rows < fewestJudgedRows:
		return diagnosis{Headline: "Too few rows to judge the layers", Evidence: fmt.Sprintf("That takes at least %d rows, and there are %d.", fewestJudgedRows, rows)}
	case floats.Sum(output.losses) == 0:
		return diagnosis{
			Headline: "No layer holds the model back", Evidence: fmt.Sprintf("It makes no mistake on these %d rows.", rows),
			Advice: "If it was trained on them, report on rows that it has not seen.",
		}
	}
	best := 0
	for i, f := range below {
		if floats.Sum(f.losses) <= floats.Sum(below[best].losses) {
			best = i
		}
	}
	if !worse(output.losses, below[best].losses) {
		return plateau(findings, slices.IndexFunc(findings, func(f finding) bool { return !worse(f.losses, output.losses) }), u)
	}
	v := blame(findings[best:], u)
	// A probe learns from this data, so it also beats a sound model that learnt from data of another kind.
	if v.layer == output.name && decline >= max(1.5, u.value(output.losses)/u.value(below[best].losses)) {
		return diagnosis{
			Headline: "The training data holds the model back, rather than a layer",
			Evidence: fmt.Sprintf("A probe that learns from these rows scores %s and the model %s, but on its own validation rows the model did as well as the probe. These rows seem to differ from those it was trained on.",
				u.format(below[best].losses), u.format(output.losses)),
			Advice: "Train on more rows like these.",
		}
	}
	return v
}

// blame names the layer, above the first finding's, across which the loss rises most.
func blame(findings []finding, u unit) diagnosis {
	rises := make([]float64, len(findings)-1)
	for i := range rises {
		rises[i] = floats.Sum(findings[i+1].losses) - floats.Sum(findings[i].losses)
	}
	at := floats.MaxIdx(rises) + 1
	given, culprit, output := findings[at-1], findings[at], findings[len(findings)-1]
	if at == len(findings)-1 {
		advice := "Train it for longer, or change its penalty, its bandwidth or its number of centres."
		if last := nodes.Describe(output.parts[len(output.parts)-1]); len(last.Kernels) == 0 && last.Inner() == nil {
			advice = "It is linear, so it needs more from the layers below: train for longer, or make them wider or deeper."
		}
		return diagnosis{
			Headline: "The output layer holds the model back", layer: culprit.name,
			Evidence: fmt.Sprintf("A probe on what it is given scores %s, but the model scores %s.", u.format(given.losses), u.format(output.losses)),
			Advice:   advice + " If these rows differ from the training rows, train on more like them.",
		}
	}
	return diagnosis{
		Headline: capital(culprit.name) + " holds the model back", layer: culprit.name,
		Evidence: fmt.Sprintf("It loses what it is given: a probe scores %s on its input but %s on its output, and the model ends at %s.",
			u.format(given.losses), u.format(culprit.losses), u.format(output.losses)),
		Advice: "Make it wider, give it more centres or epochs, or change its bandwidth; or leave it out.",
	}
}

// plateau is the diagnosis where nothing is lost. limit is the lowest finding that is as good as the model.
func plateau(findings []finding, limit int, u unit) diagnosis {
	f, last := findings[limit], len(findings)-1
	modelScore := u.format(findings[last].losses)
	switch limit {
	case 0:
		return diagnosis{
			Headline: "No layer holds the model back",
			Evidence: fmt.Sprintf("The model scores %s, and a probe on the input %s: within noise, the layers neither lose nor gain.", modelScore, u.format(f.losses)),
			Advice:   "The limit may lie in the data. More rows or better features are likelier to help than a larger model.",
		}
	case last:
		return diagnosis{
			Headline: "No layer holds the model back",
			Evidence: fmt.Sprintf("The model scores %s, better than a probe on anything below its output layer.", modelScore),
			Advice:   "Nothing that a probe can find is being lost. To do better, try more rows, or tune the settings.",
		}
	}
	return diagnosis{
		Headline: capital(f.name) + " sets the limit", layer: f.name,
		Evidence: fmt.Sprintf("A probe scores %s on its input and %s on its output, and the model ends at %s. What lies above it neither loses nor gains, within noise.",
			u.format(findings[limit-1].losses), u.format(f.losses), modelScore),
		Advice: "To do better, work on " + f.name + ": more rows, centres or width, or another bandwidth.",
	}
}
