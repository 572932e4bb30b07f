package main

import (
	"testing"

	"github.com/mercer/mercer/internal/testkit"
	"github.com/mercer/mercer/internal/testkit/toy"
)

func TestEachWayLearns(t *testing.T) {
	data, test := toy.Strokes(6*batch, 8, 1), toy.Strokes(3*batch, 8, 2)
	for _, way := range ways {
		n, err := newNetwork(data, way.kernels)
		testkit.Must(t, err)
		testkit.Must(t, way.train(n, data, 10))
		wrong, err := n.errorOn(test)
		testkit.Must(t, err)
		testkit.AtMost(t, "the error of the network "+way.name, wrong, 0.1)
	}
}
