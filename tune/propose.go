package tune

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/layerwise"
)

const (
	// largestRound bounds a round, so that a long search still learns from its results.
	largestRound = 256
	anyDepth     = -1
)

// A phase is a part of a search. It tries its opening points, and then those near the best that have its depth.
type phase struct {
	// open returns the opening points, the likeliest first, or none to skip the phase.
	open  func(*Search) []point
	depth int
	// share is of all the trials.
	share float64
}

// A plan is how far a search has come.
type plan struct {
	ahead   []phase
	depth   int
	opening []point
	left    int // trials, in the present phase
}

// phases settle the shallowest network, then each further layer on top of the best so far, and spend what is left on the best of all.
func (s space) phases() []phase {
	phases := []phase{{(*Search).grid, s.shallowest, 0.34}, {(*Search).otherTails, s.shallowest, 0.01}, {(*Search).variants, s.shallowest, 0.25}}
	for depth := s.shallowest + 1; depth <= s.deepest; depth++ {
		phases = append(phases, phase{func(s *Search) []point { return s.deepened(depth) }, depth, 0.18 / float64(depth-s.shallowest)})
	}
	return append(phases, phase{(*Search).otherTails, anyDepth, 1})
}

// propose fills the round, unless the search is over.
func (s *Search) propose() {
	p := &s.plan
	for remaining := s.space.Trials - len(s.tried); remaining > 0; {
		size := min(largestRound, remaining, p.left)
		for ; len(p.opening) > 0 && len(s.round) < size; p.opening = p.opening[1:] {
			s.add(p.opening[0])
		}
		if len(s.round) == 0 {
			s.explore(p.depth, min(size, max(3, s.space.Trials/16)))
		}
		if p.left -= len(s.round); len(s.round) > 0 || len(p.ahead) == 0 {
			break
		}
		next := p.ahead[0]
		p.ahead, p.depth, p.opening, p.left = p.ahead[1:], next.depth, next.open(s), 0
		if len(p.opening) > 0 {
			p.left = int(math.Ceil(next.share * float64(s.space.Trials)))
		}
	}
	first := map[string]int{}
	places := map[*candidate]int{}
	for i, c := range s.round {
		key := c.Trial.baseKey()
		first[key] = cmp.Or(first[key], i+1)
		places[c] = first[key]
	}
	slices.SortStableFunc(s.round, func(a, b *candidate) int { return places[a] - places[b] })
}

// add reports whether a point is within bounds and makes a new trial, and then adds it to the round.
func (s *Search) add(p point) bool {
	if !p.inBounds() {
		return false
	}
	t := s.space.trial(p)
	key := t.key()
	if s.seen[key] {
		return false
	}
	s.seen[key], s.round = true, append(s.round, &candidate{Entry: Entry{Trial: t}, point: p})
	return true
}

// leaders returns the best kernel MLPs of a depth, best first. There is always one.
func (s *Search) leaders(depth, most int) (points []point) {
	for _, c := range s.tried {
		if len(points) < most && !c.point.tabular && (depth == anyDepth || len(c.point.hidden) == depth) {
			points = append(points, c.point)
		}
	}
	if points == nil {
		return []point{s.space.origin()}
	}
	return points
}

func (s *Search) best(depth int) point { return s.leaders(depth, 1)[0] }

// grid spans the bandwidths and penalties that suit most data, after the network that needs neither.
func (s *Search) grid() (points []point) {
	if s.space.triesTabular() {
		points = append(points, s.space.first())
	}
	for _, at := range [][2]int{{0, 0}, {0, -12}, {-8, -12}, {-8, 0}, {8, -12}, {8, 0}, {-16, -12}, {0, -24}} {
		p := s.space.origin().moved(at[0], at[1])
		if len(p.hidden) > 0 && s.space.Pins.Method != layerwise.Backprop { // the first layer's penalty is the one that matters
			p.hidden[0].penalty, p.penalty = p.penalty, 0
		}
		points = append(points, p)
	}
	return points
}

// otherTails is the best point, unskewed if it was not and the reverse.
func (s *Search) otherTails() []point {
	p := s.best(anyDepth)
	p.unskew = !p.unskew
	return []point{p}
}

// variants are the best point with learnt scales, another kernel, width or loss, each at the bandwidth that is then likely.
func (s *Search) variants() []point {
	best := s.best(s.space.shallowest)
	scaled, rougher, roughest, hinged := best, best.moved(4, 0), best.moved(8, 0), best
	scaled.scales, rougher.kernel, roughest.kernel, hinged.hinge = true, matern32, laplacian, true
	if len(best.hidden) > 0 {
		wider, squared := best, best
		wider.hidden, squared.hidden = slices.Clone(best.hidden), slices.Clone(best.hidden)
		for i := range best.hidden {
			wider.hidden[i].width, squared.hidden[i].loss = 1, srs2
		}
		return []point{scaled, rougher, wider, squared, roughest, best.moved(0, -8), hinged}
	}
	return []point{
		scaled, rougher, rougher.moved(0, -6), scaled.moved(0, -8), roughest,
		roughest.moved(0, -6), scaled.moved(-6, 0), hinged,
	}
}

// deepened puts a layer on the best network, unless that does without the last one that was tried.
func (s *Search) deepened(depth int) []point {
	best := s.best(anyDepth)
	if len(best.hidden) != depth-1 {
		return nil
	}
	with := func(bandwidth int, h hiddenPoint) point {
		p := best
		p.hidden, p.penalty, p.hinge = append(slices.Clone(best.hidden), h), 0, false
		if depth == 1 { // the kernel passes from the output to the hidden layer
			p.bandwidth = bandwidth
		}
		return p
	}
	narrow := min(best.bandwidth, -notches)
	return []point{
		with(narrow, hiddenPoint{loss: alignment, penalty: -12}), with(best.bandwidth, hiddenPoint{loss: alignment}),
		with(best.bandwidth, hiddenPoint{loss: alignment, penalty: -12, width: 1}), with(narrow, hiddenPoint{loss: srs2, penalty: -12}),
	}
}

// explore fills a round with the best point's neighbours and, once those have been tried, with random changes to the leaders.
func (s *Search) explore(depth, size int) {
	const patience = 400
	leaders := s.leaders(depth, max(3, size/4))
	for _, p := range leaders[0].neighbours() {
		if len(s.round) < size {
			s.add(p)
		}
	}
	for misses := 0; len(s.round) < size && misses < patience; misses++ {
		// Where the neighbourhood is crowded, the steps lengthen.
		if s.add(s.mutated(leaders[s.rng.IntN(len(leaders))], notches+misses/2, depth == anyDepth)) {
			misses /= 2
		}
	}
}

// mutated changes one kind of setting and, once the step is longer than usual, the bandwidth and penalty as well.
// A settled layer stays as it is, unless told otherwise.
func (s *Search) mutated(p point, step int, unsettle bool) point {
	step = min(step, 5*notches)
	shift := func() int { return s.rng.IntN(2*step+1) - step }
	settled := len(p.hidden) > max(1, s.space.shallowest) && !unsettle
	kind := s.rng.IntN(7)
	switch {
	case kind < 3 && len(p.hidden) > 0:
		p.hidden = slices.Clone(p.hidden)
		h := &p.hidden[len(p.hidden)-1]
		if !settled {
			h = &p.hidden[s.rng.IntN(len(p.hidden))]
		}
		h.width, h.loss, h.penalty = s.rng.IntN(4)-1, []Loss{alignment, alignment, srs2, srs1}[s.rng.IntN(4)], h.penalty+shift()
	case kind == 3 && !settled:
		names := radialKernels()
		p.kernel = names[s.rng.IntN(len(names))]
	case kind == 4 && !settled:
		p.scales = !p.scales
	case kind == 5:
		p.hinge = !p.hinge
	case kind == 6 && !settled:
		p.unskew = !p.unskew
	}
	if step == notches && (kind >= 3 || len(p.hidden) > 0) {
		return p
	}
	if settled {
		return p.moved(0, shift())
	}
	return p.moved(shift(), shift())
}
