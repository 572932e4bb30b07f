package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/mercer/mercer/tune"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func duan1() table {
	t := table{name: "duan1", title: "Duan et al., Table 1: error on small tables", footer: meanOfCells}
	for _, set := range []struct {
		name  string
		rows  int
		paper float64
	}{
		{"breast", 683, 2.4}, {"diabetes", 768, 23.2}, {"australian", 690, 13.8}, {"ionosphere", 351, 5.0},
		{"ringnorm", 400, 1.5}, {"heart", 270, 15.5}, {"thyroid", 140, 3.8}, {"liver", 345, 28.9},
		{"german", 1000, 24.0}, {"waveform", 400, 10.3}, {"banana", 400, 11.5},
	} {
		t.cells = append(t.cells, cell{place{set.name, "tuned kMLP"}, set.paper, halves(set.name, set.rows, 20)})
	}
	return t
}

// halves splits some rows of a table in two, again and again. A default search on the first half alone chooses the settings.
func halves(name string, rows, splits int) experiment {
	return func(ctx context.Context, b *bench) (result, error) {
		data, err := read(b.table(name), rows)
		if err != nil {
			return result{}, err
		}
		percents, deep := make([]float64, splits), 0
		for split := range percents {
			// The paper does not say which rows of a larger table it used, so each split draws its own.
			order := rand.New(rand.NewPCG(uint64(split), 1)).Perm(data.Len())[:rows]
			m, ranking, err := tune.Fit(ctx, data.Select(order[:rows/2]), tune.Config{Seed: uint64(split), Folds: 5, Exact: true}, tune.Options{Memory: b.memory})
			if err != nil {
				return result{}, err
			}
			wrong, err := m.Evaluate(ctx, data.Select(order[rows/2:]))
			if err != nil {
				return result{}, err
			}
			percents[split], deep = 100*wrong, deep+min(1, len(ranking[0].Trial.Hidden))
		}
		return result{Error: stat.Mean(percents, nil), Margin: marginOfMean(percents), Chosen: fmt.Sprintf("a hidden layer in %d of %d splits", deep, splits)}, nil
	}
}

// marginOfMean is half of Student's 95% interval.
func marginOfMean(values []float64) float64 {
	n := float64(len(values))
	return distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdErr(stat.StdDev(values, nil), n)
}

func meanOfCells(t table, done map[place]result) string {
	var ours result
	var paper float64
	n := float64(len(t.cells))
	for _, c := range t.cells {
		r, found := done[c.place]
		if !found {
			return ""
		}
		ours.Error, ours.Margin, paper = ours.Error+r.Error/n, math.Hypot(ours.Margin, r.Margin/n), paper+c.paper/n
	}
	return fmt.Sprintf("The mean is **%s** (%.2f).\n", t.figure(ours), paper)
}
