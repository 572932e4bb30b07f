package onnx_test

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/model/onnx"
	"gorgonia.org/tensor"
)

// A runtime is ONNX Runtime, in a Python process that serves a whole test.
type runtime struct {
	requests *json.Encoder
	answers  *json.Decoder
}

func startRuntime(t *testing.T) runtime {
	t.Helper()
	python := os.Getenv("ONNXRUNTIME_PYTHON")
	if python == "" {
		t.Skip("ONNX Runtime is needed: set ONNXRUNTIME_PYTHON to a Python that has onnxruntime, as .ci/run does")
	}
	process := exec.Command(python, "testdata/run.py")
	process.Stderr = os.Stderr
	requests, err := process.StdinPipe()
	testkit.Must(t, err)
	answers, err := process.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, process.Start())
	t.Cleanup(func() {
		testkit.Must(t, requests.Close())
		testkit.Must(t, process.Wait())
	})
	return runtime{json.NewEncoder(requests), json.NewDecoder(answers)}
}

type input struct {
	Shape   []int      `json:"shape"`
	Numbers []*float64 `json:"numbers"` // nil is NaN
	Texts   []string   `json:"texts"`
}

func numbers(values []float64, shape ...int) input {
	in := input{Shape: shape, Numbers: make([]*float64, len(values))}
	for i := range values {
		if !math.IsNaN(values[i]) {
			in.Numbers[i] = &values[i]
		}
	}
	return in
}

func texts(values ...string) input { return input{Shape: []int{len(values), 1}, Texts: values} }

// whole returns x as the one input of a model that has no columns.
func whole(x *tensor.Dense) map[string]input {
	name := "features"
	if x.Dims() == 4 {
		name = "images"
	}
	return map[string]input{name: numbers(dense.Float64s(x), x.Shape()...)}
}

type answer struct {
	Name, Error            string
	Shape                  []int
	Values, Novelty, Label []float64
	Metadata               map[string]string
}

// agrees checks that the exported model makes of the inputs what Predict makes of x.
func (r runtime) agrees(
	t *testing.T, m *model.Model, inputs map[string]input, x *tensor.Dense, tolerance float64,
) (got answer) {
	t.Helper()
	export := onnx.Export
	if m.HasNovelty() {
		export = onnx.ExportWithNovelty
	}
	file, err := export(m)
	testkit.Must(t, err)
	request := struct {
		Path   string           `json:"path"`
		Inputs map[string]input `json:"inputs"`
	}{filepath.Join(t.TempDir(), "model.onnx"), inputs}
	testkit.Must(t, os.WriteFile(request.Path, file, 0o600))
	testkit.Must(t, r.requests.Encode(request))
	testkit.Must(t, r.answers.Decode(&got))

	predictions, err := m.PredictWith(t.Context(), x, model.Extras{Novelty: m.HasNovelty()})
	testkit.Must(t, err)
	name, shape := "predictions", []int{len(predictions), len(predictions[0].Values)}
	if m.Classes() != nil {
		name = "probabilities"
	}
	if got.Name != name || !slices.Equal(got.Shape, shape) {
		t.Fatalf("the output is %q of shape %v, want %q of shape %v. %s", got.Name, got.Shape, name, shape, got.Error)
	}
	var want, novelties, labels []float64
	for _, p := range predictions {
		if want = append(want, p.Values...); m.HasNovelty() {
			novelties = append(novelties, p.Novelty)
		}
		if m.Decision() != nil {
			labels = append(labels, float64(p.Label))
		}
	}
	testkit.Near(t, "the novelty", got.Novelty, novelties, 1e-3)
	testkit.Equal(t, got.Label, labels)
	testkit.Near(t, "the output", got.Values, want, tolerance)
	return got
}
