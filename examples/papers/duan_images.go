package main

import (
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/plan/machines"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/skcn"
	"github.com/mercer/mercer/skn"
	"github.com/mercer/mercer/train"
)

const (
	mlpWidth    = 512
	fastCenters = 200 // in the upper layers of a kMLP-FAST
)

// duanSize is the reduced size that all the networks of one table share, and the σs that its kernel networks try.
type duanSize struct {
	steps, centers int
	sigmas         []float64
}

// firstCenters is every training row, as in the paper, unless reduced.
func (d duanSize) firstCenters(b *bench, data *dataset.Set) int {
	return b.size("centres", data.Len(), d.centers)
}

func (d duanSize) single(b *bench, data *dataset.Set) []candidate {
	return gaussians(d.sigmas, func(name string, k kernel.Kernel) candidate {
		return b.regimen(d.steps).single(name, k, d.firstCenters(b, data))
	})
}

// kMLPs gives a kMLP its centres. With no upperCenters stated, every layer has all the rows, unless reduced.
func (d duanSize) kMLPs(m kMLP) entrant {
	return func(b *bench, data *dataset.Set) []candidate {
		m := m
		switch m.form {
		case machines.RFF:
			m.centers = b.size("random features", 5000, d.centers)
			m.upperCenters = b.size("upper random features", 5000, fastCenters)
		case machines.Parametric:
			m.centers, m.upperCenters = mlpWidth, fastCenters
		default:
			m.centers = d.firstCenters(b, data)
		}
		if m.upperCenters == 0 {
			m.upperCenters = upperCenters(b, data, m.method)
		}
		return gaussians(d.sigmas, func(name string, k kernel.Kernel) candidate { return b.regimen(d.steps).kMLP(name, k, m) })
	}
}

func upperCenters(b *bench, data *dataset.Set, method layerwise.Method) int {
	most := data.Len()
	if method == layerwise.Backprop {
		most = min(most, 10000) // the paper could afford no more
	}
	return b.size("upper centres", most, fastCenters)
}

func greedy(depth, upperCenters int) kMLP {
	return kMLP{form: machines.Fast, method: layerwise.Greedy, depth: depth, upperCenters: upperCenters}
}

func duan2() table {
	t := table{name: "duan2", title: "Duan et al., Table 2: error on MNIST"}
	d, set := duanSize{steps: 1500, centers: 4000, sigmas: []float64{0.5}}, remembered(mnist)
	row := func(name string, papers []float64, enter func(depth int) entrant) {
		t.add(name, []string{"1 hidden layer", "2 hidden layers"}, papers, func(i int) experiment {
			return contest(set, enter(i+1))
		})
	}
	mlp := func(p perceptron) func(int) entrant {
		return func(depth int) entrant {
			return func(b *bench, _ *dataset.Set) []candidate {
				p.depth, p.width = depth, mlpWidth
				return []candidate{b.regimen(d.steps).plain(p)}
			}
		}
	}
	backprop := func(form machines.Form) func(int) entrant {
		return func(depth int) entrant { return d.kMLPs(kMLP{form: form, method: layerwise.Backprop, depth: depth}) }
	}
	row("MLP, batch normalisation", []float64{2.05, 1.58}, mlp(perceptron{batchNorm: true}))
	row("MLP, dropout", []float64{1.77, 1.67}, mlp(perceptron{dropout: 0.2}))
	row("kMLP, greedy", []float64{1.77, 1.56}, func(depth int) entrant { return d.kMLPs(greedy(depth, 0)) })
	row("kMLP-FAST, greedy", []float64{1.75, 1.47}, func(depth int) entrant { return d.kMLPs(greedy(depth, fastCenters)) })
	row("kMLP, backpropagation", []float64{3.44, 3.66}, backprop(machines.Fast))
	row("kMLP, backpropagation, batch normalisation", nil, d.normalised)
	row("kMLP-PARAM, backpropagation", []float64{1.88, 2.45}, backprop(machines.Parametric))
	row("kMLP-RFF, backpropagation", []float64{2.01, 1.92}, backprop(machines.RFF))
	t.add("single kernel layer", []string{"no hidden layer"}, nil, func(int) experiment { return contest(set, d.single) })
	return t
}

// normalised is an NP-SKN of one more layer, since its last expansion and the classifier make one layer of kernel machines.
func (d duanSize) normalised(depth int) entrant {
	return func(b *bench, data *dataset.Set) []candidate {
		c := skn.Config{Depth: depth + 1, Centers: d.firstCenters(b, data)}
		c.UpperCenters = upperCenters(b, data, layerwise.Backprop)
		return gaussians(d.sigmas, func(name string, k kernel.Kernel) candidate {
			c.Kernel = k
			return b.regimen(d.steps).stacked(name, c)
		})
	}
}

func duan3() table {
	t := table{name: "duan3", title: "Duan et al., Table 3: error of dense networks on images"}
	d := duanSize{steps: 650, centers: 4000, sigmas: []float64{0.45, 0.3}}
	columns := []string{
		"rectangles†", "rectangles-image†", "convex†", "MNIST, 50k test†", "rotated MNIST†", "Fashion-MNIST",
	}
	var sets []loader
	for _, set := range []loader{rectangles, rectanglesImage, convex, smallMNIST(false), smallMNIST(true), fashion} {
		sets = append(sets, remembered(set))
	}
	row := func(name string, enter entrant, papers ...float64) {
		t.add(name, columns, papers, func(i int) experiment { return contest(sets[i], enter) })
	}
	mlp := func(depth int) entrant {
		return func(b *bench, _ *dataset.Set) []candidate { return b.regimen(d.steps).rectified(depth, mlpWidth) }
	}
	// An MLP's figure is the best of the paper's three: plain, with batch normalisation and with dropout.
	row("MLP-1", mlp(1), 5.37, 23.67, 28.60, 4.31, 14.96, 12.86)
	row("MLP-2", mlp(2), 4.22, 23.12, 23.28, 3.57, 13.57, 11.05)
	row("single kernel layer", d.single)
	row("kMLP-1", d.kMLPs(greedy(1, 0)), 2.24, 23.29, 19.15, 3.10, 11.09, 11.72)
	row("kMLP-1-FAST", d.kMLPs(greedy(1, fastCenters)), 2.36, 23.86, 20.34, 2.95, 12.61, 11.45)
	row("kMLP-2", d.kMLPs(greedy(2, 0)), 2.24, 23.30, 18.53, 3.16, 10.53, 11.23)
	row("kMLP-2-FAST", d.kMLPs(greedy(2, fastCenters)), 2.21, 23.24, 19.32, 3.18, 10.94, 10.85)
	t.footer = func(table, map[place]result) string { return regenerated }
	return t
}

const regenerated = "† Regenerated or split anew, and so not comparable with the paper digit for digit.\n"

func duanLosses() table {
	t := table{name: "duan-losses", title: "Duan et al., Section 6.2.1: error of kMLP-2 under each loss"}
	d := duanSize{steps: 650, centers: 2000, sigmas: []float64{0.45}}
	sets := []loader{remembered(convex), remembered(smallMNIST(false))}
	row := func(name string, hidden nodes.HiddenLoss, output layerwise.OutputLoss, paper float64) {
		m := greedy(2, 0)
		m.hiddenLoss, m.outputLoss = hidden, output
		t.add(name, []string{"convex†", "MNIST, 50k test†"}, []float64{paper, 0}, func(i int) experiment {
			return contest(sets[i], d.kMLPs(m))
		})
	}
	row("alignment", nodes.Alignment, "", 19.36)
	row("SRS-2, plain", nodes.PlainSRS2, "", 18.53)
	row("SRS-1, plain", nodes.PlainSRS1, "", 21.70)
	row("SRS-2, started with alignment", nodes.SRS2, "", 0)
	row("SRS-1, started with alignment", nodes.SRS1, "", 0)
	row("alignment, hinge output", nodes.Alignment, layerwise.Hinge, 0)
	row("alignment, SRS output", nodes.Alignment, layerwise.SRS, 0)
	t.footer = func(table, map[place]result) string { return regenerated }
	return t
}

func duan4() table {
	t := table{name: "duan4", title: "Duan et al., Table 4: error of LeNet-5"}
	sets := []loader{mnist, fashion, cifar}
	row := func(name string, form skcn.Form, papers ...float64) {
		t.add(name, []string{"MNIST", "Fashion-MNIST", "CIFAR-10"}, papers, func(i int) experiment {
			c := skcn.Config{Form: form, Train: train.Config{Epochs: 40, Rate: 0.002}}
			return contest(sets[i], func(*bench, *dataset.Set) []candidate { return []candidate{convolutional(c, 0)} })
		})
	}
	row("LeNet-5", skcn.LeNet, 0.76, 9.34, 36.42)
	row("kLeNet-5", skcn.KLeNet, 0.75, 8.67, 35.87)
	return t
}
