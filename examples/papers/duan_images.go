package main

import (
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/skcn"
	"github.com/mercer/mercer/skn"
	"github.com/mercer/mercer/train"
)

// An entrant gives a model's candidates for this many training rows.
type entrant = func(b *bench, rows int) []candidate

// firstCenters is every training row, as in the paper.
func (b *bench) firstCenters(rows int) int {
	if rows <= 10000 {
		return rows
	}
	return b.size("centres", rows, 8000)
}

// fast is a kMLP whose upper layers have the default few centres. With no hidden layer, it is the single kernel layer.
func fast(c kmlp.Config, sigmas ...float64) entrant {
	return func(b *bench, rows int) []candidate {
		c.Centers = b.firstCenters(rows)
		return kMLPs(c, sigmas...)
	}
}

// whole is a kMLP in which every layer has all the rows as centres.
func whole(c kmlp.Config, sigmas ...float64) entrant {
	return func(b *bench, rows int) []candidate {
		most := rows
		if c.Method == layerwise.Backprop && c.Depth > 1 {
			most = min(rows, 10000) // the paper could afford no more
		}
		c.UpperCenters = b.size("upper centres", most, 500)
		return fast(c, sigmas...)(b, most)
	}
}

func perceptron(depth int, c skn.Config) entrant {
	c.Form, c.Depth = skn.MLP, depth
	return func(*bench, int) []candidate { return []candidate{stacked("", c)} }
}

var (
	normalised = skn.Config{BatchNorm: true}
	thinned    = skn.Config{Dropout: 0.2}
)

func duan2() table {
	const sigma = 0.44
	t := table{name: "duan2", title: "Duan et al., Table 2: error on MNIST"}
	depths := []string{"1 hidden layer", "2 hidden layers"}
	row := func(name string, papers []float64, enter func(depth int) entrant) {
		t.add(name, depths, papers, func(i int) experiment { return contest(mnist, enter(i+1)) })
	}
	row("MLP, batch normalisation", []float64{2.05, 1.58}, func(depth int) entrant { return perceptron(depth, normalised) })
	row("MLP, dropout", []float64{1.77, 1.67}, func(depth int) entrant { return perceptron(depth, thinned) })
	row("kMLP, greedy", []float64{1.77, 1.56}, func(depth int) entrant { return whole(kmlp.Config{Depth: depth}, sigma) })
	row("kMLP, backpropagation", []float64{3.44, 3.66}, func(depth int) entrant {
		return whole(kmlp.Config{Depth: depth, Method: layerwise.Backprop}, sigma)
	})
	row("kMLP-FAST, greedy", []float64{1.75, 1.47}, func(depth int) entrant { return fast(kmlp.Config{Depth: depth}, sigma) })
	row("kMLP-PARAM, backpropagation", []float64{1.88, 2.45}, func(depth int) entrant {
		return func(*bench, int) []candidate {
			return kMLPs(kmlp.Config{Form: kmlp.Parametric, Depth: depth, Method: layerwise.Backprop}, sigma)
		}
	})
	row("kMLP-RFF, backpropagation", []float64{2.01, 1.92}, func(depth int) entrant {
		return func(b *bench, _ int) []candidate {
			return kMLPs(kmlp.Config{Form: kmlp.RFF, Depth: depth, Centers: 5000, UpperCenters: b.size("upper features", 5000, 500), Method: layerwise.Backprop}, 0.6)
		}
	})
	t.cells = append(t.cells, cell{place: place{"single kernel layer", "no hidden layer"}, measure: contest(mnist, fast(kmlp.Config{Depth: kmlp.NoHidden}, sigma))})
	return t
}

var imageSigmas = []float64{0.3, 0.45, 0.7}

func duan3() table {
	t := table{name: "duan3", title: "Duan et al., Table 3: error of dense networks on images"}
	columns := []string{"rectangles†", "rectangles-image†", "convex†", "MNIST, 50k test", "rotated MNIST†", "Fashion-MNIST"}
	sets := []loader{rectangles, rectanglesImage, convex, smallMNIST(false), smallMNIST(true), fashion}
	row := func(name string, enter entrant, papers ...float64) {
		t.add(name, columns, papers, func(i int) experiment { return contest(sets[i], enter) })
	}
	row("MLP-1", perceptron(1, skn.Config{}), 5.37, 28.82, 30.07, 4.71, 18.64, 12.98)
	row("MLP-1, batch normalisation", perceptron(1, normalised), 5.37, 23.81, 28.60, 4.57, 18.75, 14.55)
	row("MLP-1, dropout", perceptron(1, thinned), 5.50, 23.67, 36.28, 4.31, 14.96, 12.86)
	row("MLP-2", perceptron(2, skn.Config{}), 4.36, 25.69, 25.68, 4.42, 17.22, 11.48)
	row("MLP-2, batch normalisation", perceptron(2, normalised), 4.22, 23.12, 23.28, 3.57, 13.73, 11.51)
	row("MLP-2, dropout", perceptron(2, thinned), 4.75, 23.24, 34.73, 3.95, 13.57, 11.05)
	row("single kernel layer", fast(kmlp.Config{Depth: kmlp.NoHidden}, imageSigmas...))
	row("kMLP-1", whole(kmlp.Config{Depth: 1}, imageSigmas...), 2.24, 23.29, 19.15, 3.10, 11.09, 11.72)
	row("kMLP-1-FAST", fast(kmlp.Config{Depth: 1}, imageSigmas...), 2.36, 23.86, 20.34, 2.95, 12.61, 11.45)
	row("kMLP-2", whole(kmlp.Config{Depth: 2}, imageSigmas...), 2.24, 23.30, 18.53, 3.16, 10.53, 11.23)
	row("kMLP-2-FAST", fast(kmlp.Config{Depth: 2}, imageSigmas...), 2.21, 23.24, 19.32, 3.18, 10.94, 10.85)
	t.footer = func(table, map[place]result) string { return regenerated }
	return t
}

const regenerated = "† Regenerated from its description, and so not comparable with the paper digit for digit.\n"

func duanLosses() table {
	t := table{name: "duan-losses", title: "Duan et al., Section 6.2.1: error under each hidden loss"}
	losses := []nodes.HiddenLoss{nodes.Alignment, nodes.SRS2, nodes.SRS1}
	t.add("kMLP-2 on convex†", []string{"alignment", "SRS-2", "SRS-1"}, []float64{19.36, 18.53, 21.70}, func(i int) experiment {
		return contest(convex, whole(kmlp.Config{Depth: 2, HiddenLoss: losses[i]}, imageSigmas...))
	})
	t.footer = func(table, map[place]result) string { return regenerated }
	return t
}

func duan4() table {
	t := table{name: "duan4", title: "Duan et al., Table 4: error of LeNet-5"}
	sets := []loader{mnist, fashion, cifar}
	row := func(name string, form skcn.Form, papers ...float64) {
		t.add(name, []string{"MNIST", "Fashion-MNIST", "CIFAR-10"}, papers, func(i int) experiment {
			return contest(sets[i], func(*bench, int) []candidate {
				return []candidate{convolutional("", skcn.Config{Form: form, Train: train.Config{Epochs: 40, Rate: 0.002}})}
			})
		})
	}
	row("LeNet-5", skcn.LeNet, 0.76, 9.34, 36.42)
	row("kLeNet-5", skcn.KLeNet, 0.75, 8.67, 35.87)
	return t
}
