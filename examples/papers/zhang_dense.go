package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/skn"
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
	{"NP-SKN, Gaussian", skn.NonParametric, []float64{0.5, 0.3}, [5][4]float64{
		{96.88, 96.56}, {95.81, 98.11}, {90.30, 90.75}, {97.25, 97.84}, {60.39, 61.04},
	}},
	{"RFF-SKN", skn.RFF, []float64{0.7, 0.4}, [5][4]float64{
		{97.97, 97.99, 98.08, 98.48}, {98.20, 98.04, 97.84, 98.24}, {90.70, 90.35, 90.35, 87.70}, {98.27, 98.24, 98.43, 98.04}, {59.09, 62.04, 63.87, 65.35},
	}},
}

// zhangSize is the size that all the networks of one column share.
type zhangSize struct {
	regimen
	b     *bench
	rows  int
	width int // of a layer of ReLU or kernel units
	fixed int // centres or random features in the first layer, when reduced
}

func newZhangSize(b *bench, data *dataset.Set) zhangSize {
	if isTable(data) {
		return zhangSize{b.regimen(850), b, data.Len(), 128, 1000}
	}
	return zhangSize{b.regimen(850), b, data.Len(), 256, 2000}
}

// full is what the paper has in every layer of this form, and name what it is called.
func (z zhangSize) full(form skn.Form) (count int, name string) {
	if form == skn.RFF {
		return 5000, "random features"
	}
	return z.rows, "centres"
}

func (z zhangSize) config(form skn.Form, depth int) skn.Config {
	c := skn.Config{Form: form, Depth: depth}
	if form == skn.Parametric {
		c.Width = z.width
		return c
	}
	full, name := z.full(form)
	c.Centers = z.b.size(name, full, z.fixed)
	if depth > 1 {
		c.UpperCenters = z.b.size("upper "+name, full, 128)
	}
	return c
}

func (f family) entrant(depth int) entrant {
	return func(b *bench, data *dataset.Set) []candidate {
		z := newZhangSize(b, data)
		if f.form == skn.MLP {
			return z.rectified(depth, z.width)
		}
		c := z.config(f.form, depth)
		with := func(name string, k kernel.Kernel) candidate {
			c.Kernel = k
			return z.stacked(name, c)
		}
		if f.sigmas == nil {
			return polynomials([]int{2, 3}, with)
		}
		return gaussians(f.sigmas, with)
	}
}

func zhangSingle(b *bench, data *dataset.Set) []candidate {
	z := newZhangSize(b, data)
	centers := z.config(skn.NonParametric, 1).Centers
	return gaussians([]float64{0.5, 0.3}, func(name string, k kernel.Kernel) candidate { return z.single(name, k, centers) })
}

var zhangSets = []string{"MNIST", "PenDigits", "SatImage", "Segment", "Vowel"}

func zhang2() table {
	t := table{name: "zhang2", title: "Zhang et al., Table 2: accuracy of dense networks", accuracy: true, footer: picked}
	sets := []loader{remembered(mnist), heldOut("pendigits", 7494), heldOut("satimage", 4435), segment, vowel}
	t.add("single kernel layer", zhangSets, nil, func(i int) experiment { return contest(sets[i], zhangSingle) })
	for _, f := range families {
		for depth := range 4 {
			var papers []float64
			for _, byDepth := range f.papers {
				papers = append(papers, byDepth[depth])
			}
			t.add(fmt.Sprint(f.name, ", ", depth+1), zhangSets, papers, func(i int) experiment {
				return contest(sets[i], f.entrant(depth+1))
			})
		}
	}
	return t
}

// picked shows the SKN and the ReLU network with the least validation error on each data set.
func picked(t table, done map[place]result) string {
	lines := [][]string{{
		"", "the SKN that validation picks", "its accuracy", "the ReLU network", "its accuracy", "the paper's best SKN",
	}}
	for _, set := range zhangSets {
		line, paper := []string{set}, 0.0
		for _, kind := range []string{"SKN", "ReLU"} {
			name, figure, least := "", "", math.Inf(1)
			for _, c := range t.cells {
				if c.Column != set || !strings.Contains(c.Row, kind) {
					continue
				}
				if kind == "SKN" {
					paper = max(paper, c.paper)
				}
				if r, found := done[c.place]; found && !r.Failed && r.Validation < least {
					name, figure, least = c.Row, t.figure(r), r.Validation
				}
			}
			line = append(line, name, figure)
		}
		lines = append(lines, append(line, fmt.Sprintf("%.2f", paper)))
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
	set := remembered(mnist)
	row := func(name string, network func(b *bench, r regimen, width int) candidate) {
		t.add(name, columns, nil, func(i int) experiment {
			return contest(set, func(b *bench, _ *dataset.Set) []candidate {
				return []candidate{network(b, b.regimen(850), widths[i])}
			})
		})
	}
	row("ReLU", func(_ *bench, r regimen, width int) candidate {
		return r.plain(perceptron{depth: 1, width: width, batchNorm: true})
	})
	row("tanh", func(_ *bench, r regimen, width int) candidate {
		return r.plain(perceptron{depth: 1, width: width, batchNorm: true, tanh: true})
	})
	row("P-SKN, Gaussian", func(_ *bench, r regimen, width int) candidate {
		return r.stacked("", skn.Config{Form: skn.Parametric, Width: width})
	})
	row("RFF-SKN", func(b *bench, r regimen, width int) candidate {
		return r.stacked("", skn.Config{Form: skn.RFF, Width: width, Centers: b.size("random features", 5000, 1000)})
	})
	return t
}
