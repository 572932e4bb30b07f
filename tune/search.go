package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/layerwise"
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
	// Merit is the Score with a handicap, which shrinks with the rows, for all that makes a network freer to fit noise.
	Merit float64 `json:"merit"`
}

type candidate struct {
	Entry
	point point
}

func (c *candidate) rank() float64 {
	if c.Result.Failure != "" {
		return math.Inf(1)
	}
	return c.Merit
}

// NewSearch returns a search with its first round ready.
func NewSearch(p Problem, c Config) (*Search, error) {
	if err := c.check(p); err != nil {
		return nil, invalid(err)
	}
	s := &Search{space: newSpace(p, c), rng: random.New(c.Seed, random.Sample), seen: map[string]bool{}}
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
		c.Merit = c.Result.Score * s.handicap(c)
		s.tried = append(s.tried, c)
	}
	slices.SortStableFunc(s.tried, func(a, b *candidate) int { return cmp.Compare(a.rank(), b.rank()) })
	if s.round = nil; !stopped {
		s.propose()
	}
	return nil
}

// handicap returns the factor on a trial's score. Of many noisy scores the lowest is partly luck, the more so the fewer
// the rows, so a trial has to beat a plainer one by a margin. The margins are in units of a score's relative noise.
func (s *Search) handicap(c *candidate) float64 {
	t := c.Trial
	if t.Tabular {
		return 1
	}
	margin := 0.75 * float64(len(t.Hidden))
	if s.space.triesTabular() { // that has one try against their many, and its probabilities are calibrated
		margin += 2
	}
	if t.Scales != nil {
		margin++
	}
	if t.Standardize && t.Unskew != s.space.unskewsFirst() {
		margin += 0.25
	}
	if t.Output.Loss == Loss(layerwise.Hinge) {
		margin += 0.5
	}
	if t.layers()[0].Kernel == gaussian { // a wrong bandwidth costs it more than it does the heavier-tailed kernels
		margin += 0.25
	}
	if s.space.Pins.Penalty == 0 {
		margin += 0.25 * float64(strongestPenalty-c.point.penalty) / notches
	}
	if s.space.problem.Classes == 0 { // the score is the root of a mean square
		margin /= 2
	}
	return 1 + margin/math.Sqrt(float64(t.Rows*t.Scored/t.Folds))
}

// Ranking returns the finished trials: by Merit, and then those that failed.
func (s *Search) Ranking() []Entry {
	entries := make([]Entry, len(s.tried))
	for i, c := range s.tried {
		entries[i] = Entry{s.space.trial(c.point), c.Result, c.Merit} // a copy, which the caller may change
	}
	return entries
}

// Winner returns the best trial so far, sized for [Trial.Fit] on all the rows: its penalty, epochs and centres follow
// their number, unless pinned. Before any result it is the first trial. It is an error if every trial has failed.
func (s *Search) Winner() (Trial, error) {
	switch {
	case len(s.tried) == 0:
		return s.space.winner(s.space.first()), nil
	case s.tried[0].Result.Failure != "":
		return Trial{}, errors.Errorf("all %d trials failed, the first with: %s", len(s.tried), s.tried[0].Result.Failure)
	}
	return s.space.winner(s.tried[0].point), nil
}
