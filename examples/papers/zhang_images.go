package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer/mercer/skcn"
	"github.com/mercer/mercer/train"
)

func zhang3() table {
	t := table{name: "zhang3", title: "Zhang et al., Table 3: accuracy of convolutional networks", accuracy: true}
	columns := []string{"MNIST", "MNIST, dropout", "CIFAR-10", "CIFAR-10, dropout"}
	for _, family := range []struct {
		name   string
		form   skcn.Form
		papers [4][]float64 // by depth and column
	}{
		{"CNN", skcn.CNN, [4][]float64{{99.26, 99.38, 70.03, 71.21}, {99.47, 99.54, 72.83, 75.60}, {99.43, 99.50, 73.24, 74.79}, {99.51, 99.56, 74.86, 75.88}}},
		{"P-SKCN", skcn.Parametric, [4][]float64{{99.30, 99.10, 67.77, 67.84}, {99.49, 99.40, 73.33, 74.71}, {99.27, 99.37, 73.41, 76.79}, {99.27, 99.41, 72.19, 75.31}}},
		{"RFF-SKCN", skcn.RFF, [4][]float64{{99.31, 99.38, 69.36, 72.45}, {99.63, 99.60, 75.97, 76.82}, {99.62, 99.63, 77.77, 79.06}, {99.58, 99.58, 77.59, 77.13}}},
	} {
		for blocks, papers := range family.papers {
			t.add(fmt.Sprint(family.name, ", ", blocks+1), columns, papers, func(i int) experiment {
				return contest([]loader{mnist, cifar}[i/2], blocksOf(family.form, blocks+1, []float64{-1, 0.5}[i%2]))
			})
		}
	}
	return t
}

// blocksOf chooses the channels and epochs, which the paper does not give.
func blocksOf(form skcn.Form, blocks int, dropout float64) entrant {
	return func(b *bench, _ int) []candidate {
		c := skcn.Config{Form: form, Channels: []int{32, 64, 64, 64}[:blocks], Dropout: dropout}
		if form == skcn.RFF {
			c.Centers, c.Channels[0] = b.size("features", 2000, 512), b.size("channels in the first block", 32, 16)
		}
		c.Train = train.Config{Epochs: b.size("epochs", 30, 6)}
		return []candidate{convolutional("", c)}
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
			r, found := done[c.place]
			if !found {
				continue
			}
			if lines[0] = append(lines[0], c.Row); r.Reduced != nil {
				lines[0][len(lines[0])-1] += " (" + strings.Join(r.Reduced, "; ") + ")"
			}
			for epoch, m := range r.Curve {
				if epoch+1 == len(lines) {
					lines = append(lines, []string{strconv.Itoa(m.Steps)})
				}
				blanks := make([]string, len(lines[0])-1-len(lines[epoch+1]))
				lines[epoch+1] = append(append(lines[epoch+1], blanks...), fmt.Sprintf("%.1f at %.0f s", 100-m.Validation, m.Seconds))
			}
		}
		return markdownTable(lines)
	}
	return t
}
