package kmlp_test

import (
	"testing"

	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
)

func TestPruningOnFewRowsDoesNotTrustTheirLuck(t *testing.T) {
	digits, test, err := pendigits.Load()
	testkit.Must(t, err)
	_, few := digits.Holdout(200, 1)
	data, c := digits.Select(few), kmlp.Config{Options: layerwise.Options{Holdout: 40}}
	m, err := kmlp.Fit(t.Context(), data, c)
	testkit.Must(t, err)
	pruned, err := kmlp.Prune(t.Context(), m, data, c, 0.002)
	toy.Learns(t, pruned, err, test, toy.Error(t, m, test)+0.015)
	testkit.AtMost(t, "the centres kept", float64(pruned.Spec().Layers[1].(*nodes.Expansion).Count), 120)
}
