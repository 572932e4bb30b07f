package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/skcn"
	"github.com/mercer/mercer/train"
)

func zhang3() table {
	t := table{name: "zhang3", title: "Zhang et al., Table 3: accuracy of convolutional networks", accuracy: true}
	columns := []string{"MNIST", "CIFAR-10"}
	sets := []loader{firstImages(10000, 2000, remembered(mnist)), firstImages(10000, 2000, remembered(cifar))}
	for _, family := range []struct {
		name   string
		form   skcn.Form
		papers [4][]float64 // by depth and column, without dropout
	}{
		{"CNN", skcn.CNN, [4][]float64{{99.26, 70.03}, {99.47, 72.83}, {99.43, 73.24}, {99.51, 74.86}}},
		{"P-SKCN", skcn.Parametric, [4][]float64{{99.30, 67.77}, {99.49, 73.33}, {99.27, 73.41}, {99.27, 72.19}}},
		{"RFF-SKCN", skcn.RFF, [4][]float64{{99.31, 69.36}, {99.63, 75.97}, {99.62, 77.77}, {99.58, 77.59}}},
	} {
		for blocks, papers := range family.papers {
			t.add(fmt.Sprint(family.name, ", ", blocks+1), columns, papers, func(i int) experiment {
				return contest(sets[i], blocksOf(family.form, blocks+1))
			})
		}
	}
	return t
}

// blocksOf chooses the channels and epochs, which the paper does not give.
func blocksOf(form skcn.Form, blocks int) entrant {
	return func(b *bench, _ *dataset.Set) []candidate {
		first := b.size("channels in the first block", 32, 16)
		c := skcn.Config{Form: form, Channels: []int{first, 2 * first, 2 * first, 2 * first}[:blocks], Dropout: -1}
		if form == skcn.RFF {
			c.Centers = b.size("random features", 2000, 128)
		}
		c.Train = train.Config{Epochs: b.size("epochs", 30, 3)}
		return []candidate{convolutional(c, 0.003)}
	}
}

// zhangFigure6 shows the learning curves of Table 3's cells. They are of validation rows, since test rows are read only once.
func zhangFigure6() table {
	t := zhang3()
	t.title = "Zhang et al., Figure 6: validation accuracy on CIFAR-10 against steps and time"
	t.cells = slices.DeleteFunc(t.cells, func(c cell) bool { return c.Column != "CIFAR-10" })
	t.body = func(t table, done map[place]result) string {
		lines := [][]string{{"steps"}}
		for _, c := range t.cells {
			line := []string{c.Row}
			for epoch, m := range done[c.place].Curve {
				if epoch+1 == len(lines[0]) {
					lines[0] = append(lines[0], strconv.Itoa(m.Steps))
				}
				line = append(line, fmt.Sprintf("%.1f at %.1f s", 100-m.Validation, m.Seconds))
			}
			if len(line) > 1 {
				lines = append(lines, line)
			}
		}
		return markdownTable(lines)
	}
	return t
}
