package tune

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
)

// A space turns points into trials.
type space struct {
	Config
	problem Problem
	// scored is the number of folds that are held out.
	scored              int
	shallowest, deepest int
	pinned              bool
}

func newSpace(p Problem, c Config) space {
	const enoughRows = 3000 // to tell settings apart
	s := space{Config: c, problem: p, scored: c.Folds, deepest: 4, pinned: c.Pins != Pins{}}
	s.Trials, s.Rows = cmp.Or(c.Trials, 32), min(cmp.Or(c.Rows, affordableRows(p)), p.Rows)
	if c.Folds == 0 {
		s.Folds = max(2, min(5, s.Rows))
		s.scored = min(s.Folds, (enoughRows*s.Folds+s.Rows-1)/s.Rows)
	}
	s.Pins.Form, s.Pins.Method = cmp.Or(c.Pins.Form, kmlp.Fast), cmp.Or(c.Pins.Method, layerwise.Greedy)
	switch pins := s.Pins; {
	case pins.Depth != 0:
		s.shallowest, s.deepest = max(0, pins.Depth), max(0, pins.Depth)
	case pins.Width != 0 || pins.HiddenLoss != "" || pins.Method != layerwise.Greedy:
		s.shallowest = 1
	}
	return s
}

// affordableRows is fewer where a row costs more: for its features once, and for its classes at every step.
func affordableRows(p Problem) int {
	const most, least, usualFeatures, usualClasses = 20000, 5000, 1000, 32
	return max(least, min(most, most*usualFeatures/p.Features, most*usualClasses/max(1, p.Classes)))
}

// unskewsFirst is false for a regression, whose target often follows a feature far into its tail.
func (s space) unskewsFirst() bool { return s.problem.Classes > 0 }

// triesTabular is false once a pin has asked for a kernel MLP.
func (s space) triesTabular() bool { return !s.problem.Images && !s.pinned }

// first is the first point that is tried.
func (s space) first() point {
	if s.triesTabular() {
		return point{tabular: true}
	}
	return s.origin()
}

// origin is the first kernel MLP that is tried.
func (s space) origin() point {
	p := point{unskew: s.unskewsFirst(), kernel: gaussian, hidden: slices.Repeat([]hiddenPoint{{loss: alignment}}, s.shallowest)}
	if s.shallowest > 0 {
		p.bandwidth = -notches / 2
	}
	return p
}

// trial returns a point as it is cross-validated.
func (s space) trial(p point) Trial { return s.sized(p, size{s.Rows - s.Rows/s.Folds, 2000, 1}) }

// winner returns a point as it is trained on all the data, where more centres and steps are affordable.
func (s space) winner(p point) Trial { return s.sized(p, size{s.problem.Rows, 8000, 2}) }

// A size is the rows that a network trains on, and what may be spent on it.
type size struct {
	rows, mostCenters int
	patience          float64 // multiplies the output layer's steps
}

func (s space) sized(p point, z size) Trial {
	pins, rows := s.Pins, z.rows
	t := Trial{Seed: s.Seed, Rows: s.Rows, Folds: s.Folds, Scored: s.scored, Metric: s.Metric, Goal: s.Goal, Tabular: p.tabular}
	if t.Goal.Costs = maps.Clone(s.Goal.Costs); t.Metric == "" && len(t.Goal.Costs) > 0 {
		t.Metric = metrics.Cost.Key
	}
	t.Exact = s.Exact || s.Pins.Centers == kmlp.AllRows
	if t.Tabular {
		return t
	}
	t.Standardize, t.Form, t.Method = !pins.Raw && !s.problem.Images, pins.Form, pins.Method
	if t.Unskew = p.unskew && t.Standardize; pins.Unskew != nil {
		t.Unskew = *pins.Unskew
	}
	if pins.LearnScales != nil {
		p.scales = *pins.LearnScales
	}
	if p.scales && !s.problem.Images {
		t.Scales = s.scales(rows)
	}
	for below, h := range p.hidden {
		t.Hidden = append(t.Hidden, s.hidden(s.shape(p, below, z.mostCenters), h, rows))
	}
	t.Output = s.output(s.shape(p, len(p.hidden), z.mostCenters), p, z)
	return t
}

// shape returns the kernel and centres of the layer that has this many below it.
func (s space) shape(p point, below, mostCenters int) Layer {
	pins := s.Pins
	if below > 0 { // a trained layer leaves its classes in tight clusters, which few centres cover
		return Layer{Kernel: gaussian, Bandwidth: 1, Centers: max(100, min(10*s.problem.Classes, 2000))}
	}
	l := Layer{Kernel: cmp.Or(pins.Kernel, p.kernel), Bandwidth: pins.Bandwidth, Degree: pins.Degree, Centers: pins.Centers}
	switch {
	case slices.Contains(radialKernels(), l.Kernel):
		l.Bandwidth = cmp.Or(l.Bandwidth, rounded(math.Exp2(float64(p.bandwidth)/notches)))
	case l.Kernel == polynomial:
		l.Degree = cmp.Or(l.Degree, 2)
	}
	switch {
	case l.Centers == kmlp.AllRows:
		l.Centers = s.problem.Rows
	case l.Centers != 0:
	case pins.Form == kmlp.RFF:
		l.Centers = 1024
	case pins.Form == kmlp.Parametric: // each centre costs a product at every step, and does more
		l.Centers = min(s.problem.Rows, 200)
	default:
		l.Centers = min(s.problem.Rows, mostCenters)
	}
	return l
}

func (s space) hidden(l Layer, h hiddenPoint, rows int) Layer {
	l.Width = cmp.Or(s.Pins.Width, int(math.Ldexp(float64(max(16, min(s.problem.Classes, 128))), h.width)))
	if s.Pins.Method != layerwise.Backprop {
		l.Training = s.training(rows, 0.03, 1.3)
		l.Loss, l.Penalty = cmp.Or(Loss(s.Pins.HiddenLoss), h.loss), penalty(0.1, h.penalty, rows)
	}
	return l
}

func (s space) output(l Layer, p point, z size) Layer {
	rows, loss, longest := z.rows, s.problem.outputLosses()[0], 2.5
	if loss == layerwise.SquaredError { // a class is settled long before a number is
		longest = 4
	}
	if p.hinge && loss == layerwise.CrossEntropy {
		loss = layerwise.Hinge
	}
	loss = cmp.Or(s.Pins.OutputLoss, loss)
	// The weaker the penalty, the further the weights have to travel.
	strength := 0.1 * math.Pow(10, float64(p.penalty)/notches)
	if s.Pins.Penalty != 0 {
		strength = max(0, s.Pins.Penalty) * float64(rows)
	}
	l.Training = s.training(rows, min(2.5, 0.18/math.Cbrt(strength)), z.patience*max(1, min(longest, math.Pow(10*strength, -0.2))))
	if loss == layerwise.Hinge { // its penalty is on the norm, not its square
		strength = 6 * math.Sqrt(strength)
	}
	l.Loss, l.Penalty = Loss(loss), max(0, cmp.Or(s.Pins.Penalty, rounded(strength/float64(rows))))
	return l
}

func (s space) scales(rows int) *Layer {
	l := &Layer{Kernel: gaussian, Bandwidth: 1, Centers: 192, Training: schedule(rows, max(120, int(6*math.Sqrt(float64(rows)))))}
	l.Loss, l.Penalty, l.Solver, l.Rate = Loss(s.problem.outputLosses()[0]), penalty(0.4, 0, rows), adam, 0.08
	return l
}

// training takes a rate that suits whitened or random features, and steps that grow slowly with the rows.
func (s space) training(rows int, rate, length float64) Training {
	pins := s.Pins
	switch {
	case pins.Method == layerwise.Backprop:
		rate, length = 0.02, 3
	case pins.Form == kmlp.Parametric: // the rate moves the centres too
		rate, length = min(rate, 0.2), 3
	}
	t := schedule(rows, int(6*length*math.Sqrt(float64(rows))))
	return Training{Solver: cmp.Or(pins.Solver, adam), Rate: cmp.Or(pins.Rate, rounded(rate)), Epochs: cmp.Or(pins.Epochs, t.Epochs), BatchSize: cmp.Or(pins.BatchSize, t.BatchSize)}
}

// schedule returns epochs of nearly equal batches that make about this many steps.
func schedule(rows, steps int) Training {
	batches := max(1, (rows+255)/256, min(8, rows/48))
	return Training{Epochs: max(2, steps/batches), BatchSize: (rows + batches) / batches}
}

// penalty falls with the rows, as it does in an SVM with a fixed C.
func penalty(usual float64, notch, rows int) float64 {
	return rounded(usual * math.Pow(10, float64(notch)/notches) / float64(max(1, rows)))
}

// rounded keeps three digits, which are easy to read and the same on every machine.
func rounded(value float64) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64)
	return value
}
