package model_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Parse reads a model that is already in memory, as one from go:embed is.
func ExampleParse() {
	contents, err := os.ReadFile("../testdata/v1/table.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	m, err := model.Parse(contents)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Classes())
	// Output: [cherry lemon melon]
}

// A model can be made of any layers that have their weights. This one picks the nearer of two points.
func ExampleNew() {
	centers := tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float32{-1, 0, 1, 0}))
	m, err := model.New(model.Spec{
		Layers:  []nodes.Layer{&nodes.Units{Kernel: kernel.Gaussian{Sigma: 1}, Centers: centers}},
		Shape:   []int{2},
		Classes: []string{"left", "right"},
	})
	if err != nil {
		log.Fatal(err)
	}
	predictions, err := m.Predict(context.Background(), tensor.New(tensor.WithShape(1, 2), tensor.WithBacking([]float32{1, 0})))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %.2f\n", predictions[0].Class, predictions[0].Values)
	// Output: right [0.30 0.70]
}

// Represent shows what the first hidden stage makes of each row, to plot or to use as features elsewhere.
func ExampleModel_Represent() {
	m, err := model.Load("../testdata/v1/table.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	rows, _, err := m.Schema().Read("../testdata/fruit.csv", dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	stage := m.Stages()[0]
	features, err := m.Represent(context.Background(), rows.X, stage.Layers)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(stage.Name, "turns", rows.X.Shape(), "into", features.Shape())
	// Output: layer 1 turns (30, 5) into (30, 3)
}

// A graph is saved, and restored into one that was built in the same way, here with another batch size.
func ExampleSaveGraph() {
	build := func(rows ...float64) (x, w, out *gorgonia.Node) {
		g := gorgonia.NewGraph()
		batch := tensor.New(tensor.WithShape(len(rows)/2, 2), tensor.WithBacking(rows))
		x = gorgonia.NodeFromAny(g, batch, gorgonia.WithName("x"))
		w = gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(2, 2), tensor.Of(tensor.Float64)), gorgonia.WithName("w"))
		return x, w, gorgonia.Must(gorgonia.Mul(x, w))
	}
	folder, err := os.MkdirTemp("", "graph")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "graph.safetensors")

	x, w, out := build(0, 0, 0, 0, 0, 0)
	copy(w.Value().Data().([]float64), []float64{1, 2, 3, 4}) // in place of training
	if err := model.SaveGraph(path, out, x); err != nil {
		panic(err)
	}

	x, _, out = build(1, 0, 1, 1)
	if err := model.RestoreGraph(path, out, x); err != nil {
		panic(err)
	}
	if err := gorgonia.NewTapeMachine(out.Graph()).RunAll(); err != nil {
		panic(err)
	}
	fmt.Println(out.Value().Data())
	// Output: [1 2 4 6]
}

// A kernel layer gets back its centres and its kernel too, so the new graph needs no sample to start from.
func ExampleRestoreGraph() {
	build := func(sample *tensor.Dense) (x, out *gorgonia.Node) {
		row := tensor.New(tensor.WithShape(1, 2), tensor.WithBacking([]float64{3, 4}))
		x = gorgonia.NodeFromAny(gorgonia.NewGraph(), row, gorgonia.WithName("x"))
		out, _, err := nodes.Attach(&nodes.Expansion{Count: 3, Width: 2}, x, x, sample, 1)
		if err != nil {
			panic(err)
		}
		return x, out
	}
	run := func(out *gorgonia.Node) string {
		if err := gorgonia.NewTapeMachine(out.Graph()).RunAll(); err != nil {
			panic(err)
		}
		return fmt.Sprint(out.Value().Data())
	}
	folder, err := os.MkdirTemp("", "graph")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "graph.safetensors")

	x, saved := build(tensor.New(tensor.WithShape(3, 2), tensor.WithBacking([]float64{0, 0, 3, 3, 6, 8})))
	if err := model.SaveGraph(path, saved, x); err != nil {
		panic(err)
	}
	x, restored := build(nil)
	fmt.Println("the same before:", run(restored) == run(saved))
	if err := model.RestoreGraph(path, restored, x); err != nil {
		panic(err)
	}
	fmt.Println("the same after:", run(restored) == run(saved))
	// Output:
	// the same before: false
	// the same after: true
}

// A model goes to a file and back, and is scored on labelled rows.
func ExampleModel_Save() {
	m, err := model.Load("../testdata/v1/table.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	folder, err := os.MkdirTemp("", "model")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "fruit.safetensors")
	if err := m.Save(path); err != nil {
		panic(err)
	}
	loaded, err := model.Load(path)
	if err != nil {
		panic(err)
	}
	rows, _, err := loaded.Schema().Read("../testdata/fruit.csv", dataset.Options{Labelled: true})
	if err != nil {
		panic(err)
	}
	wrong, err := loaded.Evaluate(context.Background(), rows)
	fmt.Println("the share of rows that are misclassified:", wrong, err)
	// Output: the share of rows that are misclassified: 0 <nil>
}

// The model y = 2x misses each held-out row by 1, so that is how far its intervals reach.
func ExampleModel_PredictInterval() {
	ctx := context.Background()
	column := func(values ...float32) *tensor.Dense {
		return tensor.New(tensor.WithShape(len(values), 1), tensor.WithBacking(values))
	}
	double := &nodes.Dense{Weights: column(2), Bias: tensor.New(tensor.WithBacking([]float32{0}), tensor.WithShape(1))}
	m, err := model.New(model.Spec{Layers: []nodes.Layer{double}, Shape: []int{1}})
	if err != nil {
		log.Fatal(err)
	}
	var x, y []float32
	for i := range 100 {
		x, y = append(x, float32(i)), append(y, float32(2*i+1-2*(i%2)))
	}
	if m, err = m.Calibrate(ctx, &dataset.Set{X: column(x...), Targets: column(y...)}, nil); err != nil {
		log.Fatal(err)
	}
	predictions, err := m.PredictInterval(ctx, column(50), 0.9)
	if err != nil {
		log.Fatal(err)
	}
	p := predictions[0]
	fmt.Printf("%.0f, from %.0f to %.0f\n", p.Values[0], p.Low[0], p.High[0])
	// Output: 100, from 99 to 101
}

// Of three points, the last is the most like (1, 0) under the model's Gaussian.
func ExampleModel_Similar() {
	points := tensor.New(tensor.WithShape(3, 2), tensor.WithBacking([]float32{-1, 0, 5, 5, 2, 0}))
	m, err := model.New(model.Spec{
		Layers: []nodes.Layer{&nodes.Units{Kernel: kernel.Gaussian{Sigma: 1}, Centers: points}}, Shape: []int{2},
	})
	if err != nil {
		log.Fatal(err)
	}
	row := tensor.New(tensor.WithShape(1, 2), tensor.WithBacking([]float32{1, 0}))
	matches, err := m.Similar(context.Background(), row, points, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("row %d, with a similarity of %.3f\n", matches[0].Index, matches[0].Similarity)
	// Output: row 2, with a similarity of 0.607
}
