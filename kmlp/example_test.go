package kmlp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

// Prune trades up to two points of validation error for fewer centres, and so for faster predictions.
func ExamplePrune() {
	ctx := context.Background()
	data, _, err := pendigits.Load()
	if err != nil {
		log.Fatal(err)
	}
	config := kmlp.Config{Depth: kmlp.NoHidden, Centers: 200, Train: train.Config{Epochs: 3}}
	whole, err := kmlp.Fit(ctx, data, config)
	if err != nil {
		log.Fatal(err)
	}
	pruned, err := kmlp.Prune(ctx, whole, data, config, 0.02)
	if err != nil {
		log.Fatal(err)
	}
	centers := func(m *model.Model) int { return m.Spec().Layers[1].(*nodes.Expansion).Centers.Shape()[0] }
	fmt.Println("fewer than half of", centers(whole), "centres are left:", centers(pruned) < centers(whole)/2)
	// Output: fewer than half of 200 centres are left: true
}
