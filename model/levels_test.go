package model_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

func TestImagesOfBytesArePredictedInChunksAsFloatsAreWhole(t *testing.T) {
	const count, side = 2100, 64 // more than one chunk
	levels := make([]byte, count*side*side)
	_, err := rand.NewChaCha8([32]byte{}).Read(levels)
	testkit.Must(t, err)
	x := tensor.New(tensor.WithShape(count, 1, side, side), tensor.WithBacking(levels))
	mean := &nodes.Dense{Width: 1, Weights: dense.Of([]float32{1}, 1, 1), Bias: dense.Of([]float32{0}, 1)}
	m, err := model.New(model.Spec{Layers: []nodes.Layer{&nodes.GlobalPool{}, mean}, Shape: []int{1, side, side}})
	testkit.Must(t, err)
	got, err := m.Predict(t.Context(), x)
	testkit.Must(t, err)
	want, err := m.Predict(t.Context(), dense.As(tensor.Float32, x))
	testkit.Must(t, err)
	if len(got) != count || !reflect.DeepEqual(got, want) {
		t.Errorf("%d predictions from bytes differ from those from floats", len(got))
	}
}
