package dataset

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/random"
)

// Holdout splits the rows of a valid set into n for validation and the rest for training, each ascending.
// The validation rows have the classes in proportion, or are spread over the sorted first target.
// Every class keeps a training row, so there are fewer than n validation rows where n leaves too few.
//
// Copies and groups are kept whole, so that n is only approached. With Times, the latest rows validate.
func (s *Set) Holdout(n int, seed uint64) (train, validation []int) {
	if n = min(n, s.Len()-1); n <= 0 {
		return dense.Indices(s.Len()), nil
	}
	blocks, rng := s.blocks(), random.New(seed, random.Split)
	order := s.stratifiedOrder(blocks, rng)
	count := min(len(blocks)-1, max(1, int(int64(n)*int64(len(blocks))/int64(s.Len()))))
	var chosen []int
	switch {
	case s.Times != nil:
		for block := len(blocks) - 1; block > 0 && (chosen == nil || len(blocks[block]) <= n); block-- {
			chosen, n = append(chosen, block), n-len(blocks[block])
		}
	case len(s.Labels) > 0:
		chosen = proportionalSample(order, ofFirstRows(blocks, s.Labels), count, rng)
	default:
		chosen = spreadSample(order, count, rng)
	}
	validation = s.sparingClasses(dense.Pick(blocks, chosen))
	for row := range s.Len() {
		if _, held := slices.BinarySearch(validation, row); !held {
			train = append(train, row)
		}
	}
	return train, validation
}

// sparingClasses returns the rows of some blocks, ascending, without any block that holds the last rows of a class.
func (s *Set) sparingClasses(blocks [][]int) (rows []int) {
	left := map[int]int{}
	count := func(block []int, change int) (exhausts bool) {
		for i := 0; len(s.Labels) > 0 && i < len(block); i++ {
			left[s.Labels[block[i]]] += change
			exhausts = exhausts || left[s.Labels[block[i]]] == 0
		}
		return exhausts
	}
	count(dense.Indices(s.Len()), 1)
	for _, block := range blocks {
		if count(block, -1) {
			count(block, 1)
		} else {
			rows = append(rows, block...)
		}
	}
	slices.Sort(rows)
	return rows
}

// Folds deals the rows of a valid set into k folds, and returns the held-out rows of each, ascending.
// The folds' sizes, and their shares of each class, differ by at most one row.
// For regression, each fold is spread over the sorted first target.
//
// Copies and groups are dealt whole, as if each were a row. With Times, the folds are stretches of time, the earliest first.
func (s *Set) Folds(k int, seed uint64) ([][]int, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	blocks := s.blocks()
	if k < 2 || k > len(blocks) {
		return nil, errors.Errorf("dataset: cannot make %d folds of %d rows: there must be at least two folds, "+
			"and at most one for each of the %d separate rows, groups or times", k, s.Len(), len(blocks))
	}
	rng := random.New(seed, random.Split)
	folds := make([][]int, k)
	for hand := range slices.Chunk(s.stratifiedOrder(blocks, rng), k) {
		if s.Targets != nil { // or the first fold would get the smallest target of every hand
			random.Shuffle(hand, rng)
		}
		for fold, block := range hand {
			if s.Times != nil {
				fold = block * k / len(blocks)
			}
			folds[fold] = append(folds[fold], blocks[block]...)
		}
	}
	for _, fold := range folds {
		slices.Sort(fold)
	}
	return folds, nil
}

// stratifiedOrder sorts the blocks by their first row's label or first target, with ties in random order.
func (s *Set) stratifiedOrder(blocks [][]int, rng *rand.Rand) []int {
	order := rng.Perm(len(blocks))
	switch {
	case len(s.Labels) > 0:
		sortByKey(order, ofFirstRows(blocks, s.Labels))
	case s.Targets != nil:
		sortByKey(order, ofFirstRows(blocks, dense.Column(stored(s.Targets), 0)))
	}
	return order
}

func ofFirstRows[T any](blocks [][]int, values []T) []T {
	return lists.Map(blocks, func(block []int) T { return values[block[0]] })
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
