package dataset

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/random"
)

// Holdout splits the rows of a valid set into n for validation and the rest for training, each ascending.
// The validation rows have the classes in proportion, or are spread over the sorted first target.
// Every class keeps a training row, so there are fewer than n validation rows where n leaves too few.
func (s *Set) Holdout(n int, seed uint64) (train, validation []int) {
	rng := random.New(seed, random.Split)
	order := s.stratifiedOrder(rng)
	n = max(0, min(n, len(order)-1))
	if len(s.Labels) > 0 {
		validation = proportionalSample(order, s.Labels, n, rng)
	} else {
		validation = spreadSample(order, n, rng)
	}
	slices.Sort(validation)
	for row := range order {
		if _, held := slices.BinarySearch(validation, row); !held {
			train = append(train, row)
		}
	}
	return train, validation
}

// Folds deals the rows of a valid set into k folds, and returns the held-out rows of each, ascending.
// The folds' sizes, and their shares of each class, differ by at most one row.
// For regression, each fold is spread over the sorted first target.
func (s *Set) Folds(k int, seed uint64) ([][]int, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	if k < 2 || k > s.Len() {
		return nil, errors.Errorf("dataset: cannot make %d folds of %d rows: there must be at least two folds, "+
			"and a row for each", k, s.Len())
	}
	rng := random.New(seed, random.Split)
	folds := make([][]int, k)
	for hand := range slices.Chunk(s.stratifiedOrder(rng), k) {
		if s.Targets != nil { // or the first fold would get the smallest target of every hand
			random.Shuffle(hand, rng)
		}
		for fold, row := range hand {
			folds[fold] = append(folds[fold], row)
		}
	}
	for _, fold := range folds {
		slices.Sort(fold)
	}
	return folds, nil
}

// stratifiedOrder sorts the rows by label or first target, with ties in random order.
func (s *Set) stratifiedOrder(rng *rand.Rand) []int {
	order := rng.Perm(s.Len())
	switch {
	case len(order) == 0:
	case len(s.Labels) > 0:
		sortByKey(order, s.Labels)
	case s.Targets != nil:
		sortByKey(order, firstColumn(s.Targets))
	}
	return order
}

func sortByKey[K cmp.Ordered](indices []int, keys []K) {
	slices.SortStableFunc(indices, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
}

// proportionalSample apportions n rows among the classes by the Sainte-Laguë rule,
// and never takes the last row of a class.
func proportionalSample(order, labels []int, n int, rng *rand.Rand) []int {
	sizes, taken := map[int]int{}, map[int]int{}
	for _, label := range labels {
		sizes[label]++
	}
	var candidates []int
	priority := make([]float64, len(labels))
	for _, row := range order {
		label := labels[row]
		if taken[label]++; taken[label] < sizes[label] {
			priority[row] = (float64(taken[label]) - 0.5) / float64(sizes[label])
			candidates = append(candidates, row)
		}
	}
	random.Shuffle(candidates, rng) // so that ties do not favour the first classes
	sortByKey(candidates, priority)
	return candidates[:min(n, len(candidates))]
}

// spreadSample draws one row from each of n equal stretches of order.
func spreadSample(order []int, n int, rng *rand.Rand) []int {
	sample := make([]int, n)
	for i := range sample {
		start := int(int64(i) * int64(len(order)) / int64(n))
		end := int(int64(i+1) * int64(len(order)) / int64(n))
		sample[i] = order[start+rng.IntN(end-start)]
	}
	return sample
}
