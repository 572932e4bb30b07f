package rows

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

func TestHalvedFeaturesAreRoundedAlikeWithAndWithoutACache(t *testing.T) {
	for _, width := range []int{1, 2, 37, 64} {
		value := func(row, column int) float32 {
			return float32(math.Sin(float64(row*width+column)) * math.Pow(10, float64(row%60-30)))
		}
		exact := &Source{Dtype: tensor.Float32, Shape: []int{width}, Read: func(_ context.Context, dst []byte, rows []int) error {
			for at := range len(rows) * width {
				dense.Cast[float32](dst)[at] = value(rows[at/width], at%width)
			}
			return nil
		}}
		data, some := &Data{Split: holdout.Split{Task: task.Task{Weights: make([]float64, 300)}}}, []int{299, 0, 7, 7, 256}
		if data.Halved(exact) != exact {
			t.Error("a small cache was halved")
		}
		budget, computed := &Budget{Memory: 1 << 30, data: data, monitor: monitor.Monitor{Report: func(string, train.Progress) {}}}, halved(exact)
		cached, err := budget.Cache(t.Context(), "", computed, nil)
		testkit.Must(t, err)
		if want := int64(data.Len() * 4 * ((width + 1) / 2)); budget.cached != want || want == 0 {
			t.Errorf("the cache has %d bytes, not %d", budget.cached, want)
		}
		got, err := cached.Gather(t.Context(), some)
		testkit.Must(t, err)
		again, err := computed.Gather(t.Context(), some)
		testkit.Must(t, err)
		if !slices.Equal(got.Raw, again.Raw) {
			t.Errorf("at a width of %d, the cache changes the features", width)
		}
		for at, rounded := range dense.Float64s(got) {
			want := float64(value(some[at/width], at%width))
			testkit.AtMost(t, "the rounding error", math.Abs(rounded-want), math.Abs(want)/256)
		}
	}
}
