package conv

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/matrices"
	"github.com/mercer/mercer/internal/engine/compute"
	"pgregory.net/rapid"
)

func TestPoolingWithVectorsMatchesThePlainLoop(t *testing.T) {
	sides := rapid.SampledFrom([]int{2, 3, 7, 16, 29, 70})
	testkit.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		shape := compute.Images{
			Count: rapid.IntRange(1, 7).Draw(t, "count"), Channels: rapid.IntRange(1, 6).Draw(t, "channels"),
			Height: sides.Draw(t, "h"), Width: sides.Draw(t, "w"),
		}
		x, upstream := matrices.Random(rng, 1, shape.Elements()).Data, matrices.Random(rng, shape.Planes(), shape.Height/2*(shape.Width/2)).Data
		for i := range x {
			x[i] = math.Round(x[i]) // so that there are ties
		}
		got, want := matrices.Random(rng, 1, len(upstream)+len(x)).Data, make([]float64, len(upstream)+len(x))
		fast, plain, n := SquarePool[float64]{Images: shape}, MaxPool[float64]{Pooling: Pooling{Images: shape, Size: [2]int{2, 2}, Stride: [2]int{2, 2}, Positions: [2]int{shape.Height / 2, shape.Width / 2}}}, len(upstream)
		fast.Forward(got[:n], x)
		fast.Backward(got[n:], upstream)
		plain.Forward(want[:n], x)
		plain.Backward(want[n:], upstream)
		testkit.Near(t, "the output and the gradient", got, want, 0)
	})
}
