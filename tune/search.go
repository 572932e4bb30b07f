package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
)

// A Search proposes rounds of trials, each from the results of those before. It runs nothing, and reads no clock:
// the same Problem, Config and results give the same trials and ranking. So a search is restored by recording its
// results again. It serves one goroutine.
type Search struct {
	space space
	rng   *rand.Rand
	seen  map[string]bool
	// tried is ranked, and round awaits its results.
	tried, round []*candidate
	plan         plan
}

// An Entry is one line of a ranking.
type Entry struct {
	Trial  Trial  `json:"trial"`
	Result Result `json:"result"`
}

type candidate struct {
	Entry
	point point
	merit float64 // lower is better
}

// NewSearch returns a search with its first round ready.
func NewSearch(p Problem, c Config) (*Search, error) {
	if err := c.check(p); err != nil {
		return nil, invalid(err)
	}
	s := &Search{space: newSpace(p, c), rng: rand.New(rand.NewPCG(c.Seed, 0)), seen: map[string]bool{}}
	if err := s.space.trial(s.space.origin()).check(p); err != nil {
		return nil, invalid(err)
	}
	s.plan.ahead = s.space.phases()
	s.propose()
	return s, nil
}

// Next returns the round of at most 256 trials whose results are awaited, or none when the search is over.
func (s *Search) Next() []Trial {
	var trials []Trial
	for _, c := range s.round {
		trials = append(trials, s.space.trial(c.point))
	}
	return trials
}

// Record takes the results of Next's trials, in their order, and prepares another round.
// If any is Unfinished, it keeps the others and ends the search.
func (s *Search) Record(results []Result) error {
	if len(results) != len(s.round) {
		return invalid(errors.Errorf("got %d results for a round of %d trials", len(results), len(s.round)))
	}
	stopped := len(results) == 0
	for i, c := range s.round {
		if c.Result = results[i]; c.Result.Unfinished {
			stopped = true
			continue
		}
		c.merit = s.merit(c)
		s.tried = append(s.tried, c)
	}
	slices.SortStableFunc(s.tried, func(a, b *candidate) int { return cmp.Compare(a.merit, b.merit) })
	if s.round = nil; !stopped {
		s.propose()
	}
	return nil
}

// merit is the score, raised for each part that is learnt below the output layer. Of many noisy scores the lowest
// is partly luck, and the more so the fewer the rows, so a larger network has to win by a margin.
func (s *Search) merit(c *candidate) float64 {
	if c.Result.Failure != "" || math.IsNaN(c.Result.Score) {
		return math.Inf(1)
	}
	parts := len(c.Trial.Hidden)
	if c.Trial.Scales != nil {
		parts++
	}
	heldOut := float64(s.space.Rows * s.space.scored / s.space.Folds)
	return c.Result.Score * (1 + 0.5*float64(parts)/math.Sqrt(heldOut))
}

// Ranking returns the finished trials, best first. They are ranked by Score, except that hidden layers and learnt
// scales must each lower it by a margin, which shrinks with the number of rows held out.
func (s *Search) Ranking() []Entry {
	entries := make([]Entry, len(s.tried))
	for i, c := range s.tried {
		entries[i] = Entry{s.space.trial(c.point), c.Result}
	}
	return entries
}

// Winner returns the best trial so far, sized for [Trial.Fit] on all the rows: its penalty, epochs and centres follow
// their number, unless pinned. Before any result it is the first trial. It is an error if every trial has failed.
func (s *Search) Winner() (Trial, error) {
	switch {
	case len(s.tried) == 0:
		return s.space.winner(s.space.origin()), nil
	case s.tried[0].Result.Failure != "":
		return Trial{}, errors.Errorf("all %d trials failed, the first with: %s", len(s.tried), s.tried[0].Result.Failure)
	}
	return s.space.winner(s.tried[0].point), nil
}
