// Package random derives every stream of random numbers from one seed, so that no use of it disturbs another.
package random

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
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

// Mix returns the number at some place in the sequence of Steele, Lea and Flood's SplitMix64.
func Mix(seed, place uint64) uint64 {
	z := seed + (place+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Permutation returns the function that gives the number at each place of a random order of 0 to n − 1.
// An order that is too long to store is computed, by a Feistel network that is applied until it lands below n.
func Permutation(n int, rng *rand.Rand) func(place int) int {
	const mostStored, rounds = 1 << 21, 6
	if n <= mostStored {
		order := rng.Perm(n)
		return func(place int) int { return order[place] }
	}
	half, key := (bits.Len(uint(n-1))+1)/2, rng.Uint64()
	mask := uint64(1)<<half - 1
	return func(place int) int {
		for x := uint64(place); ; {
			for round := range uint64(rounds) {
				x = x&mask<<half | (x>>half^Mix(key+round, x&mask))&mask
			}
			if x < uint64(n) {
				return int(x)
			}
		}
	}
}
