package tabular

import (
	"context"
	"slices"

	"github.com/mercer/mercer/train"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/tabular/internal/coding"
)

// bins returns about how many a number has: more with more rows, and fewer where the fits would hold too many values.
func (f *fitting) bins() int {
	const fewest, usual, most, rowsOfBin, values = 4, 128, 512, 64, 500000
	columns := 0
	for range f.data.Columns() {
		columns++
	}
	return max(fewest, min(max(usual, f.rows.Len()/rowsOfBin), most, values/(columns*f.weights.Cols*f.width())))
}

// additives returns the member that has a term for each column and, while they gain, those with pairs and triples of columns too.
func (f *fitting) additives(ctx context.Context) (members []*member, err error) {
	const enough = 0.015 // of the loss, for pairs to have gained before triples are tried
	terms, err := f.coding.Terms(ctx, f.data, f.rows.x, f.rows.rows, f.bins())
	if err != nil {
		return nil, err
	}
	terms = slices.DeleteFunc(terms, func(t *coding.Term) bool { return f.Regime == holdout.NewGroups && slices.Contains(f.group, t.Feature) })
	f.lines, err = f.additive(ctx, "additive", terms)
	members = []*member{f.lines.member("additive", nil)}
	var factors []*coding.Term
	for _, p := range members[0].pieces[:len(terms)] {
		if p.term.Rows == nil && (!f.forecasts() || !slices.Contains(f.drifts, p.term.Feature)) {
			factors = append(factors, p.term.Coarser(p.coefficients))
		}
	}
	crossed := factors
	for _, name := range []string{"pairs", "triples"} {
		if err != nil || f.Stopped() {
			break
		}
		if crossed = f.crossings(crossed, factors, f.lines.residuals()); crossed == nil {
			break
		}
		before := f.lines
		next, solveErr := f.additive(ctx, name, slices.Concat(before.terms, crossed))
		if err = solveErr; next.best.Loss < before.best.Loss {
			f.lines, members = next, append(members, next.member(name, nil))
		}
		if next.best.Loss > before.best.Loss*(1-enough) {
			break
		}
	}
	f.lines.Solver, f.lines.best.Scores = nil, matrix{} // only its terms, priors and loss are needed from here on
	return members, err
}

// additive fits some terms, and learns their priors, until two rounds have gained next to nothing.
func (f *fitting) additive(ctx context.Context, name string, terms []*coding.Term) (*solving, error) {
	const rounds, steps, enough, quickRows = 8, 5, 1e-3, 50000
	// The priors' variances start at these: of a number's whole line, and beside that of a category and of a pair's cell.
	const ofLogits, ofTargets, ofCategory, ofPair = 1.0, 0.2, 0.5, 0.15
	logistic, scale := f.rows.Classes != nil, ofTargets
	if logistic {
		scale = ofLogits
	}
	variances := slices.Repeat([]float64{scale}, len(terms)+1)
	for i, t := range terms {
		if t.Of != nil {
			variances[i] *= ofPair
		} else if !t.Ordered {
			variances[i] *= ofCategory
		}
	}
	s := f.newSolving(ctx, f.folds, logistic, terms, variances)
	interrupted := s.Continue
	s.Continue = func() error { // even a fit that is stopped at once gets a model that has learnt something
		if f.lines == nil && s.Steps < min(steps, 1+quickRows/f.rows.Len()) {
			return errors.WithStack(ctx.Err())
		}
		return interrupted()
	}
	for round, poor := 0, 0; round < rounds && poor < 2; round++ {
		gain, err := s.round(steps)
		if err != nil {
			return s, err
		}
		f.Report(name, train.Progress{Epoch: round + 1, Epochs: rounds, Step: round + 1, Steps: rounds, Loss: s.best.Loss})
		if poor++; gain > enough {
			poor = 0
		}
	}
	return s, nil
}

// inherited returns the variances that its terms start from beside a machine, which takes over much of their work.
func (s *solving) inherited() (variances []float64) {
	const share = 0.3
	for i := range s.terms {
		variances = append(variances, share*s.additive.Variance(i))
	}
	return variances
}
