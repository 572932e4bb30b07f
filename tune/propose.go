package tune

import "slices"

// largestRound bounds a round, so that a long search still learns from its results.
const largestRound = 256

// A plan is how far a search has come.
type plan struct{ rounds int }

func (s space) origin() point {
	return point{kernel: gaussian, bandwidth: -notches / 2, hidden: slices.Repeat([]hiddenPoint{{loss: alignment}}, s.shallowest)}
}

func (s *Search) propose() {
	size := min(largestRound, max(8, s.space.Trials/6), s.space.Trials-len(s.tried))
	p := s.space.origin()
	if s.plan.rounds++; len(s.tried) > 0 {
		p = s.tried[0].point
	}
	for misses := 0; len(s.round) < size && misses < 1000; misses++ {
		t := s.space.trial(p)
		if key := t.key(); !s.seen[key] {
			s.seen[key], s.round = true, append(s.round, &candidate{Entry: Entry{Trial: t}, point: p})
		}
		p.bandwidth, p.penalty = s.rng.IntN(64)-40, s.rng.IntN(64)-40
		p.kernel = radialKernels[s.rng.IntN(4)]
	}
}
