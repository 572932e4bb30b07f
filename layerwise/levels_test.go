package layerwise_test

import (
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/skcn"
	"github.com/mercer/mercer/skn"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

// inBothTypes returns the same images as bytes and as floats.
func inBothTypes(rows int, seed uint64) (levels, floats *dataset.Set) {
	images := toy.Strokes(rows, 8, seed)
	pixels := images.X.Float32s()
	bytes, low, high := make([]byte, len(pixels)), slices.Min(pixels), slices.Max(pixels)
	for i, pixel := range pixels {
		bytes[i] = byte(255 * (pixel - low) / (high - low))
		pixels[i] = float32(bytes[i]) / 255
	}
	return &dataset.Set{X: dense.Over(tensor.Uint8, bytes, images.X.Shape()...), Labels: images.Labels}, images
}

func TestImagesOfBytesTrainTheSameModels(t *testing.T) {
	levels, floats := inBothTypes(90, 1)
	heldLevels, heldFloats := inBothTypes(30, 2)
	brief := train.Config{Epochs: 2}
	for name, fit := range map[string]func(*dataset.Set, layerwise.Options) (*model.Model, error){
		"skcn": func(data *dataset.Set, o layerwise.Options) (*model.Model, error) {
			return skcn.Fit(t.Context(), data, skcn.Config{Width: 4, Train: brief, Options: o})
		},
		"kmlp": func(data *dataset.Set, o layerwise.Options) (*model.Model, error) {
			return kmlp.Fit(t.Context(), data, kmlp.Config{Centers: 30, Train: brief, Options: o})
		},
		"skn": func(data *dataset.Set, o layerwise.Options) (*model.Model, error) {
			return skn.Fit(t.Context(), data, skn.Config{Centers: 30, Train: brief, Options: o})
		},
	} {
		t.Run(name, func(t *testing.T) {
			want, err := fit(floats, layerwise.Options{Validation: heldFloats})
			testkit.Must(t, err)
			for _, pair := range [][2]*dataset.Set{{levels, heldFloats}, {floats, heldLevels}} {
				got, err := fit(pair[0], layerwise.Options{Validation: pair[1]})
				testkit.Must(t, err)
				testkit.Near(t, "the probabilities", toy.Values(t, got, heldLevels), toy.Values(t, want, heldFloats), 0)
			}
		})
	}
}
