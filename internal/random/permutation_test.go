package random_test

import (
	"testing"

	"github.com/mercer/mercer/internal/random"
)

func TestAComputedPermutationHasEveryNumberOnce(t *testing.T) {
	const n = 1<<21 + 12345
	at, seen := random.Permutation(n, random.Fixed()), make([]bool, n)
	for place := range n {
		if seen[at(place)] {
			t.Fatalf("%d comes twice", at(place))
		}
		seen[at(place)] = true
	}
}
