package layerwise_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// tuned saves and loads a model, and trains it further on other rows.
func tuned(t *testing.T, m *model.Model, data *dataset.Set) (*model.Model, error) {
	t.Helper()
	file, err := m.Bytes()
	testkit.Must(t, err)
	loaded, err := model.Parse(file)
	testkit.Must(t, err)
	stack, err := layerwise.NewStack(data, layerwise.Options{})
	testkit.Must(t, err)
	further, err := stack.FineTune(t.Context(), loaded, layerwise.Stage{}, "")
	if again, _ := loaded.Bytes(); !bytes.Equal(again, file) {
		t.Error("fine-tuning changed the model that it was given")
	}
	return further, err
}

func fitMachine(t *testing.T, data *dataset.Set, centers int) *model.Model {
	t.Helper()
	output := layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Count: centers}}}
	m, err := layerwise.Fit(t.Context(), data, layerwise.Plan{Prepare: []nodes.Layer{&nodes.Standardize{}}, Output: output}, layerwise.Options{})
	testkit.Must(t, err)
	return m
}

func TestFineTuningKeepsTheModelsTargetScale(t *testing.T) {
	m, more := fitMachine(t, toy.Waves(400, 2, 1), 100), toy.Waves(800, 2, 2)
	var rows []int // whose first target is high, and so has another mean and deviation
	for row, first := range dense.Float64s(more.Targets) {
		if row%2 == 0 && first > 1e6+5 {
			rows = append(rows, row/2)
		}
	}
	more, test := more.Select(rows[:len(rows)/2]), more.Select(rows[len(rows)/2:])
	more.X = dense.As(tensor.Float64, more.X)
	further, err := tuned(t, m, more)
	testkit.Must(t, err)
	testkit.AtMost(t, "the RMSE", toy.Error(t, further, test), 1.2*toy.Error(t, m, test))
	testkit.Near(t, "the targets' means", further.Spec().TargetMean, m.Spec().TargetMean, 0)
}

func TestFineTuningLearnsWhatHasChanged(t *testing.T) {
	shifted := func(seed uint64) *dataset.Set {
		data := toy.Rings(300, 3, seed)
		for i := 0; i < 600; i += 2 {
			dense.Floats[float32](data.X)[i] += 0.5
		}
		// The classes come in another order, too.
		data.Classes = []string{"2", "1", "0"}
		for i, label := range data.Labels {
			data.Labels[i] = 2 - label
		}
		return data
	}
	m, test := fit(t, twoLayers(nil), layerwise.Options{}), shifted(4)
	further, err := tuned(t, m, shifted(3))
	testkit.Must(t, err)
	testkit.AtMost(t, "the error", toy.Error(t, further, test), min(0.03, toy.Error(t, m, test)/3))
	if !slices.Equal(further.Classes(), m.Classes()) {
		t.Errorf("the classes are now %v", further.Classes())
	}
	_, err = tuned(t, m, toy.Rings(100, 4, 1))
	testkit.Fails(t, err, `the class "3"`)
	_, err = tuned(t, m, toy.Waves(100, 2, 1))
	testkit.Fails(t, err, "has classes, and the other has targets")
	_, err = tuned(t, m, toy.Strokes(100, 6, 1))
	testkit.Fails(t, err, "takes rows of shape")
}

func TestFineTuningMatchesColumnsByName(t *testing.T) {
	read := func(header string, row func(size int, colour, kind string) string, colours ...string) *dataset.Set {
		text := header + "\n"
		for i := range 120 {
			size, colour := i%10, colours[i/10%len(colours)]
			text += row(size, colour, map[bool]string{true: "yes", false: "no"}[(size > 4) == (colour == "red")]) + "\n"
		}
		data, _, err := dataset.Decode("table", strings.NewReader(text), dataset.Options{})
		testkit.Must(t, err)
		return data
	}
	inOrder := func(size int, colour, kind string) string { return fmt.Sprint(size, ",", colour, ",", kind) }
	swapped := func(size int, colour, kind string) string { return fmt.Sprint(colour, ",", size, ",", kind) }
	first := read("size,colour,kind", inOrder, "blue", "green", "red")
	m := fitMachine(t, first, 60)
	further, err := tuned(t, m, read("colour,size,kind", swapped, "red", "blue"))
	testkit.Must(t, err)
	testkit.AtMost(t, "the error on the first table", toy.Error(t, further, first), 0.02)
	_, err = tuned(t, m, read("shade,size,kind", swapped, "red", "blue"))
	testkit.Fails(t, err, `no category column "colour"`)
}
