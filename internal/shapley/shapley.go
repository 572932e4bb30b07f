// Package shapley shares a prediction out among the parts of its row, by their Shapley values against a background.
//
// A coalition's worth is the mean prediction over the background's rows, once they are given the row's values in its parts.
// The values are linear in that, so each background row is a game of its own, among the parts in which it differs.
package shapley

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/random"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
	"gorgonia.org/tensor"
)

const (
	// mostExact is the most parts of which every coalition is tried.
	mostExact = 8
	// orders is how many random ones are tried otherwise, over all the background's rows.
	orders = 64
)

// A Part is some runs of a row's features, each from one index up to another.
type Part [][2]int

// A Game is one row to explain.
type Game struct {
	Row, Background *tensor.Dense
	Parts           []Part
	// Predict gives a number for each row of x. Whole is that of the Row, and Bases are those of the Background.
	Predict func(x *tensor.Dense) ([]float64, error)
	Whole   float64
	Bases   []float64
	// Done is called after each background row.
	Done func()
}

// Values returns each part's value. They add up to Whole less the mean of Bases, whether they are exact or sampled.
func (g Game) Values() ([]float64, error) {
	values, rng := make([]float64, len(g.Parts)), random.Fixed()
	for i, base := range g.Bases {
		other := dense.Rows(g.Background, i, i+1)
		players := slices.DeleteFunc(dense.Indices(len(g.Parts)), func(part int) bool {
			return slices.EqualFunc(g.cells(g.Row.Raw, part), g.cells(other.Raw, part), bytes.Equal)
		})
		n := len(players)
		var steps []int
		share := exact
		if n <= mostExact {
			for step := 1; step < 1<<n; step++ {
				steps = append(steps, bits.TrailingZeros(uint(step)))
			}
		} else {
			for range (orders + len(g.Bases) - 1) / len(g.Bases) {
				order := rng.Perm(n)
				steps, share = append(append(steps, order...), order...), sampled
			}
		}
		worths, err := g.walk(other, base, players, steps)
		if err != nil {
			return nil, err
		}
		for player, value := range share(n, steps, worths) {
			values[players[player]] += value / float64(len(g.Bases))
		}
		g.Done()
	}
	return values, nil
}

// cells returns the bytes of a part in a row.
func (g Game) cells(row []byte, part int) (runs [][]byte) {
	width := int(g.Row.Dtype().Size())
	for _, run := range g.Parts[part] {
		runs = append(runs, row[run[0]*width:run[1]*width])
	}
	return runs
}

// walk starts from a background row, and at each step one player joins the coalition or leaves it.
// It returns the worth at the start, and after each step.
func (g Game) walk(start *tensor.Dense, base float64, players, steps []int) ([]float64, error) {
	const batchBytes = 16 << 20
	worths, mixed := []float64{base}, slices.Clone(start.Raw)
	joined, size := make([]bool, len(players)), 0
	for some := range slices.Chunk(steps, max(1, batchBytes/len(mixed))) {
		batch, sizes := dense.Zeros(start.Dtype(), dense.Batch(len(some), dense.RowShape(start))...), make([]int, len(some))
		for i, player := range some {
			source, change := start, -1
			if joined[player] = !joined[player]; joined[player] {
				source, change = g.Row, 1
			}
			from := g.cells(source.Raw, players[player])
			for run, to := range g.cells(mixed, players[player]) {
				copy(to, from[run])
			}
			size += change
			sizes[i] = size
			copy(batch.Raw[i*len(mixed):], mixed)
		}
		predicted, err := g.Predict(batch)
		if err != nil {
			return nil, err
		}
		for i, size := range sizes { // another batch may round otherwise, and then the values would not add up
			switch size {
			case 0:
				predicted[i] = base
			case len(players):
				predicted[i] = g.Whole
			}
		}
		worths = append(worths, predicted...)
	}
	return worths, nil
}

// exact applies Shapley's formula to the worths of all coalitions of n players, which come in the order of the Gray code.
func exact(n int, _ []int, worths []float64) []float64 {
	values, worthOf := make([]float64, n), make([]float64, len(worths))
	for step, worth := range worths {
		worthOf[step^step>>1] = worth
	}
	for coalition, worth := range worthOf {
		for player := range n {
			if with := coalition | 1<<player; with != coalition {
				values[player] += (worthOf[with] - worth) / float64(n*combin.Binomial(n-1, bits.OnesCount(uint(coalition))))
			}
		}
	}
	return values
}

// sampled averages what each player adds, over walks in which all n join in a random order and then leave in the same.
// Leaving is joining in reverse, and an order with its reverse is exact where no more than two players interact.
func sampled(n int, steps []int, worths []float64) []float64 {
	values := make([]float64, n)
	for step, player := range steps {
		values[player] += (worths[step+1] - worths[step]) * float64(1-2*(step/n%2))
	}
	floats.Scale(float64(n)/float64(len(steps)), values)
	return values
}
