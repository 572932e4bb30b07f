package recipe_test

import (
	"context"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
)

func TestOnlyTheModelThatIsKeptWarns(t *testing.T) {
	fits, warned := 0, []string(nil)
	_, err := recipe.PenaltySearch{
		Data: toy.Rings(120, 2, 1), Factors: []float64{1, 10},
		Options: layerwise.Options{Progress: func(p layerwise.Progress) {
			if p.Warning == "odd" {
				warned = append(warned, p.Stage)
			}
		}},
		Fit: func(ctx context.Context, data *dataset.Set, options layerwise.Options, _ float64) (*model.Model, error) {
			fits++
			p := layerwise.Progress{Stage: "network"}
			p.Warning = "odd"
			options.Progress(p)
			output := layerwise.Stage{Layers: []nodes.Layer{&nodes.Dense{}}}
			return layerwise.Fit(ctx, data, layerwise.Plan{Output: output}, options)
		},
	}.Run(t.Context())
	testkit.Must(t, err)
	if fits < 2 || !slices.Equal(warned, []string{"network"}) {
		t.Errorf("%d fits warned as %v", fits, warned)
	}
}
