package layerwise

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

// This file shares the memory budget between what training needs and the caches that speed it up.

// affordPlan refuses a plan at once if one of its stages would be refused later, and names the greatest need.
func (s *session) affordPlan(plan Plan) error {
	var runs []memory.Run
	below := plan.Prepare
	for _, stage := range append(slices.Clone(plan.Hidden), plan.Output) {
		runs = append(runs, s.runOf(below, slices.Concat(stage.Layers, stage.Head), stage.Train))
		below = slices.Concat(below, stage.Layers)
	}
	if plan.FineTune != nil {
		runs = append(runs, s.runOf(plan.Prepare, below[len(plan.Prepare):], plan.FineTune.Train))
	}
	return s.afford(slices.MaxFunc(runs, func(a, b memory.Run) int { return cmp.Compare(a.Need(), b.Need()) }))
}

// runOf describes the training of some layers, above the frozen ones that lie between them and the data.
func (s *session) runOf(frozen, trained []nodes.Layer, c train.Config) memory.Run {
	return memory.Run{
		Rows: s.rows, RowShape: s.input.shape, ValueSize: int(s.input.dtype.Size()), Outputs: s.outputs(),
		Layers: slices.Concat(frozen, trained), Frozen: len(frozen),
		Batch: cmp.Or(c.BatchSize, defaultBatch), Held: float64(s.held),
	}
}

// afford refuses a run that does not fit in the budget, and otherwise keeps what it needs from the caches.
func (s *session) afford(run memory.Run) error {
	if err := run.Check(s.Memory); err != nil {
		return err
	}
	s.need = max(s.need, int64(run.Need()))
	return nil
}

// layersUnder returns the layers whose output a stage's input is. Fine-tuning starts lower than the top.
func (s *Stack) layersUnder(input *source) []nodes.Layer {
	if input == s.top {
		return s.layers
	}
	return s.layers[:s.fixed]
}

// roomIn returns the bytes that a budget leaves for more caches.
func (s *session) roomIn(budget int64) int64 {
	// Where the estimate is small this is generous, since the collector lets the heap grow to twice what is in use.
	reserved := max(s.need, 2*s.held+min(budget/4, 512<<20))
	return max(budget-reserved, int64(float64(budget)*memory.CacheShare)) - s.cached
}

func (s *session) sizeOf(rowBytes int) int64 { return int64(rowBytes) * int64(s.rows) }

// fits reports whether the memory budget has room for every row of a source.
func (s *session) fits(rowBytes int) bool { return s.sizeOf(rowBytes) <= s.roomIn(s.budget()) }

// findRoom is fits for a cache that training would be slow without, so it warns if there is none.
func (s *session) findRoom(stage string, rowBytes int) bool {
	if s.fits(rowBytes) {
		return true
	}
	size := s.sizeOf(rowBytes)
	moreMiB := sort.Search(math.MaxInt32, func(more int) bool { return size <= s.roomIn(s.budget()+int64(more)<<20) })
	s.warn(stage, fmt.Sprintf("there is no room to keep %s of features, so every step computes them again, "+
		"which is much slower: raise Memory by %s", memory.GiB(float64(size)), memory.GiB(float64(moreMiB)*(1<<20))))
	return false
}
