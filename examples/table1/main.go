// Table1 reruns Table 1 of Duan et al., "On Kernel Method-Based Connectionist Models and Supervised Deep Learning
// Without Backpropagation": eleven small tables, each halved at random twenty times. On each training half alone,
// tune chooses the settings by five-fold cross-validation.
//
//	go run ./examples/table1 FOLDER
//
// FOLDER holds breast.csv, diabetes.csv and so on, each with its label last.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/tune"
	"gonum.org/v1/gonum/stat"
)

type table struct {
	name  string
	rows  int     // that the paper uses
	paper float64 // its kMLP's error, in percent
}

var tables = []table{
	{"breast", 683, 2.4}, {"diabetes", 768, 23.2}, {"australian", 690, 13.8}, {"ionosphere", 351, 5.0},
	{"ringnorm", 400, 1.5}, {"heart", 270, 15.5}, {"thyroid", 140, 3.8}, {"liver", 345, 28.9},
	{"german", 1000, 24.0}, {"waveform", 400, 10.3}, {"banana", 400, 11.5},
}

// An experiment is all of the table, or a part that can run on its own.
type experiment struct {
	folder, only          string
	first, splits, trials int
}

func main() {
	var e experiment
	flag.StringVar(&e.only, "only", "", "run one `table`")
	flag.IntVar(&e.first, "first", 0, "the `number` of the first split")
	flag.IntVar(&e.splits, "splits", 20, "how many splits")
	flag.IntVar(&e.trials, "trials", 0, "in each search (default: tune's)")
	if flag.Parse(); flag.NArg() != 1 || e.splits < 1 {
		log.Fatal("usage: table1 [-only table] [-first N] [-splits N] [-trials N] FOLDER")
	}
	e.folder = flag.Arg(0)
	if err := e.run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func (e experiment) run(ctx context.Context, w io.Writer) error {
	var ours, papers []float64
	for _, t := range tables {
		if e.only != "" && e.only != t.name {
			continue
		}
		percents, err := e.measure(ctx, t)
		if err != nil {
			return errors.Wrap(err, t.name)
		}
		mean, deviation := stat.PopMeanStdDev(percents, nil)
		ours, papers = append(ours, mean), append(papers, t.paper)
		if _, err := fmt.Fprintf(w, "%-10s %6.3f%% ± %.1f   paper %4.1f%%\n", t.name, mean, deviation, t.paper); err != nil {
			return errors.WithStack(err)
		}
	}
	if ours == nil {
		return errors.Errorf("no table is named %q", e.only)
	}
	_, err := fmt.Fprintf(w, "%-10s %6.3f%%         paper %4.1f%%\n", "mean", stat.Mean(ours, nil), stat.Mean(papers, nil))
	return errors.WithStack(err)
}

// measure returns the test error of each split, in percent.
func (e experiment) measure(ctx context.Context, t table) (percents []float64, err error) {
	data, _, err := dataset.Read(filepath.Join(e.folder, t.name+".csv"), dataset.Options{Task: dataset.Classify})
	if err != nil {
		return nil, err
	}
	if data.Len() < t.rows {
		return nil, errors.Errorf("it has %d rows, but the paper uses %d", data.Len(), t.rows)
	}
	for split := range e.splits {
		// The paper does not say which rows of a larger table it used, so each split draws its own.
		seed := uint64(e.first + split)
		rows := rand.New(rand.NewPCG(seed, 1)).Perm(data.Len())[:t.rows]
		m, _, err := tune.Fit(ctx, data.Select(rows[:t.rows/2]), tune.Config{Seed: seed, Folds: 5, Trials: e.trials}, tune.Options{})
		if err != nil {
			return nil, err
		}
		wrong, err := m.Evaluate(ctx, data.Select(rows[t.rows/2:]))
		if err != nil {
			return nil, err
		}
		percents = append(percents, 100*wrong)
	}
	return percents, nil
}
