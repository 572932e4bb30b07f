package tabular

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/tabular/internal/coding"
	"github.com/mercer/mercer/tabular/internal/glm"
)

// A member is one of the models that are blended: a sum of pieces, which gives logits or else least-squares scores.
type member struct {
	name     string
	logistic bool
	pieces   []piece

	predicted matrix  // for the scored rows, each under a fit that lacks it
	share     float32 // in the blend
	duration  time.Duration
}

// A piece is the kept fit's coefficients for a machine's centres, for a term's cells or, if it has neither, for a constant.
type piece struct {
	machine      *machine
	term         *coding.Term
	coefficients matrix
}

// A solving is the fitting of one member: some additive terms and perhaps a machine, on top of a constant.
type solving struct {
	*fitting
	*glm.Solver
	additive *glm.Additive
	terms    []*coding.Term
	bias     matrix
	best     glm.Solution
	began    time.Time
}

// newSolving takes the variance that each term's prior starts from, and last that of a group's random effect.
func (f *fitting) newSolving(ctx context.Context, by folds, logistic bool, terms []*coding.Term, variances []float64, parts ...glm.Part) *solving {
	p := &glm.Problem{Targets: f.targets, Logistic: logistic, Weights: by.weights, Held: by.held, Continue: f.Continue(ctx)}
	s := &solving{fitting: f, terms: terms, began: time.Now(), bias: zeros(1, f.width())}
	for j := 0; logistic && j < f.width(); j++ {
		const rarest = 1e-6
		shares := f.scaling.Mean
		if p.Targets, s.bias.Data[j] = f.marks, float32(math.Log(shares[j]+rarest)); len(shares) == 2 {
			s.bias.Data[j] = float32(math.Log(shares[1]+rarest)) - s.bias.Data[j]
		}
	}
	s.additive = glm.NewAdditive(p, f.priors(terms, variances))
	s.Solver = glm.NewSolver(p, s.bias.Data, append([]glm.Part{s.additive}, parts...)...)
	s.best = s.Copy()
	return s
}

// priors returns some terms as the solver takes them. After those come a constant and, for new groups, their random effects.
func (f *fitting) priors(terms []*coding.Term, variances []float64) (own []glm.Term) {
	const least, ofConstant = 1e-9, 10
	for i, t := range terms {
		own = append(own, glm.Term{Cells: t.Cells, Rows: t.Rows, Count: t.Count(), Ordered: t.Ordered, Variance: variances[i] + least})
	}
	own = append(own, glm.Term{Cells: slices.Repeat([]int32{1}, f.rows.Len()), Count: 1, Variance: ofConstant, Fixed: true})
	if groups := f.training.groups; groups != nil {
		effects := glm.Term{Cells: make([]int32, f.rows.Len()), Count: slices.Max(groups) + 1, Variance: variances[len(terms)] + least}
		for row, group := range groups {
			effects.Cells[row] = int32(group + 1)
		}
		own = append(own, effects)
	}
	return own
}

// round takes some steps, and keeps their solution if it is the best. It returns the share of the loss that they gained.
// From the second round on, the terms learn their priors.
func (s *solving) round(steps int) (gain float64, err error) {
	s.additive.Learn = s.Steps > 0
	const converged = 2e-4 // of the loss, in one step
	err = s.Run(steps, converged)
	if gain = 1 - s.Loss/s.best.Loss; gain > 0 {
		s.best = s.Copy()
	}
	return gain, err
}

// member returns the best solution, in which the machine's coefficients, if there is one, come last.
func (s *solving) member(name string, m *machine) *member {
	kept := func(first, rows int) matrix {
		return simd.CopyAs[float32](s.best.Coefficients.Sub(first, s.Columns()-s.width(), rows, s.width()))
	}
	own, first := &member{name: name, logistic: s.Logistic, duration: time.Since(s.began)}, 0
	for _, t := range s.terms {
		own.pieces, first = append(own.pieces, piece{term: t, coefficients: kept(first, t.Count())}), first+t.Count()
	}
	constant := kept(first, 1)
	add(constant, 1, s.bias)
	if own.pieces = append(own.pieces, piece{coefficients: constant}); m != nil {
		own.pieces = append(own.pieces, piece{machine: m, coefficients: kept(s.additive.Len(), m.centers.Radial.Rows)})
	}
	scores := zeros(len(s.Held), s.width())
	for i, h := range s.Held {
		copy(scores.Row(i), s.Of(s.best.Scores.Row(h.Row), h.Fit))
	}
	own.predicted = s.widen(scores, s.Logistic)
	return own
}

// residuals returns what the best solution misses in each row, under a fit that lacks the row if there is one.
func (s *solving) residuals() matrix {
	residuals := simd.CopyAs[float32](s.best.Scores.Sub(0, s.Columns()-s.width(), s.rows.Len(), s.width()))
	for _, h := range s.Held {
		if s.origins == nil && h.Row < s.training.Len() { // a forecast's errors are those of its origin
			copy(residuals.Row(h.Row), s.Of(s.best.Scores.Row(h.Row), h.Fit))
		}
	}
	s.Expect(residuals, simd.CopyAs[float32](residuals))
	residuals.Scale(-1)
	add(residuals, 1, s.Targets)
	return residuals
}

// add adds a multiple of m to sum.
func add(sum matrix, times float32, m matrix) {
	simd.For[float32]().Combine(sum.Data, 1, sum.Data, times, m.Data)
}
