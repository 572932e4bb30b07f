package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/skn"
	"github.com/mercer/mercer/train"
)

// A family is a block of Zhang et al.'s Table 2. It has polynomial kernels if it has no sigmas.
type family struct {
	name   string
	form   skn.Form
	sigmas []float64
	papers [5][4]float64 // by data set and depth
}

var families = []family{
	{"ReLU", skn.MLP, nil, [5][4]float64{
		{97.19, 98.67, 98.60, 98.33}, {97.11, 98.53, 98.50, 98.15}, {89.85, 91.50, 90.95, 85.45}, {96.86, 98.25, 98.50, 98.25}, {52.59, 57.49, 61.75, 60.25},
	}},
	{"P-SKN, polynomial", skn.Parametric, nil, [5][4]float64{
		{97.92, 98.71, 98.57, 98.54}, {98.68, 98.82, 97.77, 96.03}, {91.30, 91.95, 92.15, 92.00}, {97.80, 98.82, 99.02, 98.63}, {57.14, 63.11, 59.37, 57.42},
	}},
	{"P-SKN, Gaussian", skn.Parametric, []float64{0.5, 0.3}, [5][4]float64{
		{98.37, 98.12, 97.55, 97.21}, {98.50, 99.06, 98.95, 98.89}, {91.60, 92.00, 90.80, 89.75}, {98.83, 98.83, 98.04, 97.25}, {61.68, 63.38, 64.74, 65.43},
	}},
	{"NP-SKN, polynomial", skn.NonParametric, nil, [5][4]float64{{95.83, 96.11}, {95.37, 97.88}, {90.00, 90.20}, {95.47, 96.86}, {62.34, 63.20}}},
	{"NP-SKN, Gaussian", skn.NonParametric, []float64{0.3, 0.5}, [5][4]float64{{96.88, 96.56}, {95.81, 98.11}, {90.30, 90.75}, {97.25, 97.84}, {60.39, 61.04}}},
	{"RFF-SKN", skn.RFF, []float64{0.7, 0.4}, [5][4]float64{
		{97.97, 97.99, 98.08, 98.48}, {98.20, 98.04, 97.84, 98.24}, {90.70, 90.35, 90.35, 87.70}, {98.27, 98.24, 98.43, 98.04}, {59.09, 62.04, 63.87, 65.35},
	}},
}

// rowCenters is every training row, as in the paper.
func (b *bench) rowCenters(rows int) int {
	if rows > 10000 {
		return b.firstCenters(rows)
	}
	return b.size("centres", rows, 2000)
}

// eitherScale also tries a table's features as they are, unstandardised, where the rows are so few that it costs little.
func eitherScale(enter func(b *bench, rows int, raw bool) []candidate) entrant {
	return func(b *bench, rows int) []candidate {
		candidates := enter(b, rows, false)
		if rows >= 1000 {
			return candidates
		}
		for _, c := range enter(b, rows, true) {
			candidates = append(candidates, candidate{c.name + ", raw features", c.fit})
		}
		return candidates
	}
}

func (f family) entrant(depth int) entrant {
	return eitherScale(func(b *bench, rows int, raw bool) []candidate {
		c := skn.Config{Form: f.form, Depth: depth, Raw: raw}
		switch f.form {
		case skn.MLP:
			plain := stacked("plain", c)
			c.BatchNorm = true
			return []candidate{plain, stacked("batch normalisation", c)}
		case skn.NonParametric:
			if c.Centers = b.rowCenters(rows); depth > 1 {
				c.UpperCenters = b.size("upper centres", rows, 256)
			}
		case skn.RFF:
			if c.Centers = b.size("features", 5000, max(1000, rows/10)); depth > 1 {
				c.UpperCenters = b.size("upper features", 5000, 256)
			}
		}
		with := func(name string, k kernel.Kernel) candidate {
			c.Kernel = k
			return stacked(name, c)
		}
		if f.sigmas == nil {
			return polynomials([]int{2, 3}, with)
		}
		return gaussians(f.sigmas, with)
	})
}

var zhangSets = []string{"MNIST", "PenDigits", "SatImage", "Segment", "Vowel"}

func zhang2() table {
	t := table{name: "zhang2", title: "Zhang et al., Table 2: accuracy of dense networks", accuracy: true, footer: picked}
	sets := []loader{mnist, heldOut("pendigits", 7494), heldOut("satimage", 4435), segment, vowel}
	t.add("single kernel layer", zhangSets, nil, func(i int) experiment {
		return contest(sets[i], eitherScale(func(b *bench, rows int, raw bool) []candidate {
			return kMLPs(kmlp.Config{Depth: kmlp.NoHidden, Centers: b.rowCenters(rows), Raw: raw}, 0.3, 0.5)
		}))
	})
	for _, f := range families {
		for depth := range 4 {
			var papers []float64
			for _, byDepth := range f.papers {
				papers = append(papers, byDepth[depth])
			}
			t.add(fmt.Sprint(f.name, ", ", depth+1), zhangSets, papers, func(i int) experiment { return contest(sets[i], f.entrant(depth+1)) })
		}
	}
	return t
}

// picked shows the SKN with the least validation error on each data set, beside the paper's best.
func picked(t table, done map[place]result) string {
	lines := [][]string{{"", "the SKN that validation picks", "its accuracy", "the paper's best SKN"}}
	for _, set := range zhangSets {
		var best cell
		var paper float64
		for _, c := range t.cells {
			if c.Column != set || !strings.Contains(c.Row, "SKN") {
				continue
			}
			paper = max(paper, c.paper)
			if r, found := done[c.place]; found && (best.Row == "" || r.Validation < done[best.place].Validation) {
				best = c
			}
		}
		if r, found := done[best.place]; found {
			lines = append(lines, []string{set, best.Row + "; " + r.Chosen, t.figure(r), fmt.Sprintf("%.2f", paper)})
		}
	}
	return markdownTable(lines)
}

func zhangFigure7() table {
	t := table{name: "zhang-fig7", title: "Zhang et al., Figure 7: accuracy on MNIST against the width of one hidden layer", accuracy: true}
	widths := []int{10, 50, 250, 1000, 2500}
	var columns []string
	for _, width := range widths {
		columns = append(columns, strconv.Itoa(width))
	}
	row := func(name string, network func(b *bench, width, epochs int) candidate) {
		t.add(name, columns, nil, func(i int) experiment {
			return contest(mnist, func(b *bench, _ int) []candidate { return []candidate{network(b, widths[i], b.size("epochs", 16, 4))} })
		})
	}
	ofForm := func(form skn.Form) func(*bench, int, int) candidate {
		return func(b *bench, width, epochs int) candidate {
			c := skn.Config{Form: form, Depth: 1, Width: width, Train: train.Config{Epochs: epochs}}
			if form == skn.RFF {
				c.Centers = b.size("features", 5000, 1000)
			}
			return stacked("", c)
		}
	}
	row("ReLU", ofForm(skn.MLP))
	row("tanh", func(_ *bench, width, epochs int) candidate { return tanhNetwork(width, epochs) })
	row("P-SKN, Gaussian", ofForm(skn.Parametric))
	row("RFF-SKN", ofForm(skn.RFF))
	return t
}
