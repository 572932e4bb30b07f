package layerwise

import (
	"fmt"
	"math"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
)

// idleShare is the least share of the loss of a constant guess that an output layer should get rid of.
const idleShare = 0.1

// warnIfIdle warns of an output layer that does hardly better than one that ignores its input.
// Package train does the same for any loss that hardly falls, which covers the hidden stages.
func (s *session) warnIfIdle(p *part, o objective, c train.Config, result model.Stage) {
	output, ok := o.(*outputObjective)
	if !ok || s.progress.Warning != "" {
		return
	}
	guess := output.guessLoss()
	if result.Loss <= (1-idleShare)*guess || guess == 0 {
		return
	}
	cause := "the features may say little about the labels, or it needs more epochs or another learning rate"
	if c.Solver != nil && c.Rate == 0 {
		cause = fmt.Sprintf("the solver, a %T, probably needs a higher rate than its own: set Rate", c.Solver())
	}
	s.warn(p.name, fmt.Sprintf("it has learnt next to nothing (its loss is %.3g, and a constant guess has %.3g): %s", result.Loss, guess, cause))
}

// guessLoss returns the loss, on the judged rows, of the best scores that are the same for every row.
func (o *outputObjective) guessLoss() float64 {
	rows, p := o.judged(), o.outputs()
	targets, scores := dense.Float64s(o.targetsOf(rows, o.classWeight)), make([]float64, p)
	for i, row := range rows {
		floats.AddScaled(scores, o.weights[row], targets[i*p:][:p])
	}
	floats.Scale(1/o.sumOfWeights(rows), scores)
	if o.kind == SRS {
		return guessSRS(scores)
	}
	total := floats.Sum(scores)
	for j, share := range scores {
		switch o.kind {
		case CrossEntropy:
			scores[j] = math.Log(max(share/total, 1e-12))
		case Hinge:
			scores[j] = math.Copysign(1, share/total-0.5)
		}
	}
	return o.meanLoss(func(int) []float64 { return scores }, targets)
}
