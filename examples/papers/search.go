package main

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/train"
)

// A candidate is one setting of a cell's model, but for its learning rate.
type candidate struct {
	name string
	rate float64 // where the search for a rate starts; with 0 there is none
	fit  func(ctx context.Context, data *dataset.Set, rate float64, options layerwise.Options) (*model.Model, error)
}

func (c candidate) String() string {
	if c.rate == 0 {
		return c.name
	}
	return strings.TrimPrefix(fmt.Sprintf("%s, rate %.2g", c.name, c.rate), ", ")
}

// A search is the one way in which every cell chooses its settings.
type search struct {
	validate func(candidate) (validated, error)
	best     validated
	tried    []attempt
	failure  error // why the latest candidate diverged or collapsed
}

// choose finds a rate for the first candidate, and tries the others at that rate.
// It passes over those that diverge or collapse, unless all do.
func (s *search) choose(candidates []candidate) error {
	s.best.wrong = math.Inf(1)
	if err := s.findRate(candidates[0]); err != nil {
		return err
	}
	for _, c := range candidates[1:] {
		if s.found() {
			c.rate = s.best.rate
		}
		if _, err := s.try(c); err != nil {
			return err
		}
	}
	if !s.found() {
		return s.failure
	}
	return nil
}

// findRate triples the rate while that helps. If the first tripling does not, it takes thirds likewise.
func (s *search) findRate(start candidate) error {
	const factor, mostMoves = 3.0, 4
	if _, err := s.try(start); err != nil || start.rate == 0 {
		return err
	}
	for _, move := range []float64{factor, 1 / factor} {
		for c, moves := start, 0; moves < mostMoves; moves++ {
			c.rate *= move
			better, err := s.try(c)
			if err != nil {
				return err
			}
			// While every rate has failed, a lower one may yet work.
			if !better && (s.found() || move > 1) {
				break
			}
		}
		if s.best.rate > start.rate {
			break
		}
	}
	return nil
}

func (s *search) found() bool { return s.best.fit != nil }

func (s *search) try(c candidate) (better bool, err error) {
	v, err := s.validate(c)
	if failedToTrain(err) {
		s.tried, s.failure = append(s.tried, attempt{Setting: c.String(), Failed: true}), err
		return false, nil
	}
	if err != nil {
		return false, err
	}
	s.tried = append(s.tried, attempt{Setting: c.String(), Validation: math.Round(1e4*v.wrong) / 100})
	if better = v.wrong < s.best.wrong; better {
		s.best = v
	}
	return better, nil
}

func failedToTrain(err error) bool {
	return errors.Is(err, train.ErrDiverged) || errors.Is(err, layerwise.ErrCollapsed)
}
