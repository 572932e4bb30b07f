package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

// kMLP is the one network of every table, so that only its labels differ.
func kMLP(centers, epochs int) layerwise.Plan {
	return layerwise.Plan{
		Hidden: []layerwise.Stage{{
			Layers: []nodes.Layer{&nodes.Expansion{Width: 32, Count: centers}},
			Train:  train.Config{Epochs: epochs, BatchSize: 256},
		}},
		Output: layerwise.Stage{
			Layers: []nodes.Layer{&nodes.Expansion{Kernel: kernel.Gaussian{Sigma: 1}, Count: 200}},
			Ridge:  0.01,
		},
	}
}

// allRows sets no row aside, since the settings are fixed beforehand.
var allRows = layerwise.Options{Holdout: -1}

// pairsTable sets many pairs and one label for each class against all the labels, and against those few labels alone.
func (e experiment) pairsTable(ctx context.Context) error {
	e.printf("| trained on | error |\n|---|--:|\n")
	plan := kMLP(e.centers, 10)
	plan.Output.Train.Epochs = 3
	m, err := layerwise.Fit(ctx, e.train, plan, allRows)
	if err == nil {
		err = e.row(ctx, "all the labels", m)
	}
	if err != nil {
		return err
	}
	machine := layerwise.Plan{Output: layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{}}}}
	if m, err = layerwise.Fit(ctx, newMarker(e.train, 1).oneOfEach(), machine, allRows); err == nil {
		err = e.row(ctx, "one label for each class, and no pairs", m)
	}
	if err != nil {
		return err
	}
	errs, err := e.overDraws(ctx, newMarker(e.train, 0).pairs(e.pairs))
	if err != nil {
		return err
	}
	e.printf("| %d pairs, and one label for each class | %.2f%% |\n\n", e.pairs, errs[len(errs)/2])
	e.printf("That is the median of these draws of the labelled images: %.2f\n", errs)
	return nil
}

// overDraws returns the error, in percent and in rising order, with each draw of the labelled rows.
func (e experiment) overDraws(ctx context.Context, pairs []layerwise.Pair) (errs []float64, err error) {
	scratch, err := os.MkdirTemp("", "transfer")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	// The hidden layer does not depend on the labels, so a checkpoint spares training it again for each draw.
	options := allRows
	options.Checkpoint, options.CheckpointEvery = filepath.Join(scratch, "checkpoint"), time.Nanosecond
	for draw := range e.draws {
		m, err := e.fitPairs(ctx, pairs, uint64(draw+1), 3, options)
		if err != nil {
			return nil, err
		}
		wrong, err := m.Evaluate(ctx, e.scored)
		if err != nil {
			return nil, err
		}
		errs = append(errs, 100*wrong)
	}
	slices.Sort(errs)
	return errs, nil
}

// scarceTable shows what fewer pairs cost, and wrong ones.
func (e experiment) scarceTable(ctx context.Context) error {
	rows := e.train.Len()
	e.printf("| pairs | error |\n|---|--:|\n")
	for _, c := range []struct {
		name  string
		pairs []layerwise.Pair
	}{
		{"as many as images", newMarker(e.train, 0).pairs(rows)},
		{"the same, with one mark in 20 wrong", newMarker(e.train, 1).spoil(newMarker(e.train, 0).pairs(rows), 0.05)},
		{"each image in one pair only", newMarker(e.train, 0).disjointPairs()},
		{"a tenth as many as images", newMarker(e.train, 0).pairs(rows / 10)},
	} {
		m, err := e.fitPairs(ctx, c.pairs, 1, 5, allRows)
		if err == nil {
			err = e.row(ctx, c.name, m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e experiment) fitPairs(
	ctx context.Context, pairs []layerwise.Pair, draw uint64, epochs int, options layerwise.Options,
) (*model.Model, error) {
	options.Progress = func(p layerwise.Progress) {
		if p.Warning != "" {
			log.Printf("draw %d, %s: %s", draw, p.Stage, p.Warning)
		}
	}
	unlabelled := &dataset.Set{X: e.train.X}
	return layerwise.FitPairs(ctx, unlabelled, pairs, newMarker(e.train, draw).oneOfEach(), kMLP(e.centers, epochs), options)
}

func (e experiment) row(ctx context.Context, name string, m *model.Model) error {
	wrong, err := m.Evaluate(ctx, e.scored)
	if err == nil {
		e.printf("| %s | %.2f%% |\n", name, 100*wrong)
	}
	return err
}
