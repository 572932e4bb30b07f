package tune

import "slices"

// A point is a network in the coordinates that the search moves in. They are whole numbers, so that
// every machine proposes the same trials, and do not depend on the number of rows. Zero is a fair guess.
type point struct {
	tabular   bool // the one point that is no kernel MLP, and has no other coordinate
	unskew    bool
	scales    bool
	kernel    string
	bandwidth int // σ = median · 2^(bandwidth/notches)
	hinge     bool
	penalty   int // the output's: 10^(penalty/notches), times a default
	hidden    []hiddenPoint
}

type hiddenPoint struct {
	width   int // 2^width, times a default
	loss    Loss
	penalty int
}

// notches divide an octave of bandwidth, and a decade of penalty.
const notches = 8

const weakestPenalty, strongestPenalty = -5 * notches, 2 * notches

func (p point) inBounds() bool {
	penaltyOut := func(penalty int) bool { return penalty < weakestPenalty || penalty > strongestPenalty }
	return p.bandwidth >= -6*notches && p.bandwidth <= 3*notches && !penaltyOut(p.penalty) &&
		!slices.ContainsFunc(p.hidden, func(h hiddenPoint) bool { return penaltyOut(h.penalty) })
}

func (p point) moved(bandwidth, penalty int) point {
	p.bandwidth, p.penalty = p.bandwidth+bandwidth, p.penalty+penalty
	return p
}

// neighbours lie a step away in the settings of the top hidden layer, or of the only layer.
// The diagonal steps follow the valley of the score, in which a wider kernel takes a weaker penalty.
func (p point) neighbours() (points []point) {
	for _, step := range [][2]int{{0, -6}, {0, 6}, {-4, 0}, {4, 0}, {4, -6}, {-4, 6}} {
		q, top := p.moved(step[0], step[1]), len(p.hidden)-1
		if top >= 0 {
			q.penalty, q.hidden = p.penalty, slices.Clone(p.hidden)
			q.hidden[top].penalty += step[1]
		}
		if top > 0 { // the bandwidth belongs to a settled layer
			q.bandwidth = p.bandwidth
			q.hidden[top].width = max(-1, min(2, q.hidden[top].width+step[0]/4))
		}
		points = append(points, q)
	}
	return points
}
