// Package random derives every stream of random numbers from one seed, so that no use of it disturbs another.
package random

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// A Stream is one use of a seed. A use that recurs, as epochs do, numbers the streams of a [Seed] of its own.
type Stream uint64

// The streams. Their numbers are arbitrary, but to change one changes every seeded result.
const (
	Sample     Stream = 0              // a sample of rows or of settings
	Weights    Stream = 1              // a layer's starting weights
	Centers    Stream = 2              // a kernel's centres
	Resampling Stream = 3              // rows drawn in proportion to their weights
	Pairs      Stream = 4              // the order of labelled pairs
	Split      Stream = 0x5eed         // the rows that are held out
	Order      Stream = math.MaxUint64 // the order of the training and validation rows
)

// New returns a stream's generator.
func New(seed uint64, stream Stream) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(stream))) }

// Fixed returns the generator for a sample that has no seed of the user's, so that the same rows give the same answer.
func Fixed() *rand.Rand { return New(0, Sample) }

// Seed returns the seed of a named part of a run, which does not depend on what ran before it.
func Seed(seed uint64, name string) uint64 {
	sum := sha256.Sum256(fmt.Append(nil, seed, name))
	return binary.LittleEndian.Uint64(sum[:])
}

// Shuffle puts values in random order.
func Shuffle[T any](values []T, rng *rand.Rand) {
	rng.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
}

// Subset returns at most so many of the rows, the same each time, in ascending order. It reorders rows.
func Subset(rows []int, most int) []int {
	Shuffle(rows, Fixed())
	return slices.Sorted(slices.Values(rows[:min(len(rows), most)]))
}
