// Papers reruns the tables of Duan et al., "On Kernel Method-Based Connectionist Models and Supervised Deep Learning
// Without Backpropagation", and of Zhang et al., "Stacked Kernel Network", and prints them as Markdown.
//
//	go run ./examples/papers [-reduced] [-only PATTERN] FOLDER TABLE
//
// Finished cells are kept in a file, so an interrupted run goes on where it stopped.
// docs/results.md says what FOLDER holds, and has the results.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

var tables = map[string]func() table{
	"duan1": duan1, "duan2": duan2, "duan3": duan3, "duan4": duan4, "duan-losses": duanLosses,
	"zhang2": zhang2, "zhang3": zhang3, "zhang-fig6": zhangFigure6, "zhang-fig7": zhangFigure7,
}

// A job is what the command line asks for.
type job struct {
	folder
	ledger    ledger
	only      *regexp.Regexp
	reduced   bool
	memoryGiB float64
	log       *log.Logger
}

func main() {
	j := job{only: regexp.MustCompile(""), log: log.New(os.Stderr, "", 0)}
	flag.StringVar(&j.ledger.path, "cells", "cells.jsonl", "the `file` that keeps finished cells")
	flag.StringVar(&j.fashion, "fashion", "/usr/share/datasets/fashion-mnist", "the `folder` of Fashion-MNIST")
	flag.BoolVar(&j.reduced, "reduced", false, "run large cells at a size that suits a small machine")
	flag.Float64Var(&j.memoryGiB, "memory", 0, "`GiB` to stay within (default 3.5)")
	flag.TextVar(j.only, "only", regexp.MustCompile(""), "run only the cells whose \"row/column\" matches this `pattern`; ^$ just prints")
	if flag.Parse(); flag.NArg() != 2 || tables[flag.Arg(1)] == nil {
		j.log.Fatalf("usage: papers [flags] FOLDER %s", strings.Join(slices.Sorted(maps.Keys(tables)), "|"))
	}
	j.root = flag.Arg(0)
	if err := j.run(context.Background(), tables[flag.Arg(1)](), os.Stdout); err != nil {
		j.log.Fatal(err)
	}
}

// run measures the cells that are missing, and prints the table. A cell that fails does not hold up the others.
func (j *job) run(ctx context.Context, t table, w io.Writer) error {
	failures := 0
	for _, c := range t.cells {
		done, err := j.ledger.read(t.name) // afresh, since several runs may share the file
		if err != nil {
			return err
		}
		if r, found := done[c.place]; !j.only.MatchString(c.String()) || found && (j.reduced || r.Reduced == nil) {
			continue
		}
		r, err := j.measure(ctx, c)
		if err != nil {
			j.log.Printf("%s: %v", c.place, err)
			failures++
			continue
		}
		j.log.Printf("%s: error %.2f%%, validation %.2f%%, %.0f s; %s", c.place, r.Error, r.Validation, r.Seconds, r.Chosen)
		if err := j.ledger.add(entry{t.name, c.place, r}); err != nil {
			return err
		}
	}
	done, err := j.ledger.read(t.name)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprint(w, t.markdown(done)); err != nil || failures == 0 {
		return errors.WithStack(err)
	}
	return errors.Errorf("%d of the cells failed", failures)
}

func (j *job) measure(ctx context.Context, c cell) (result, error) {
	b, began := &bench{folder: &j.folder, reduced: j.reduced, memory: int64(j.memoryGiB * (1 << 30))}, processorTime()
	r, err := c.measure(ctx, b)
	r.Seconds, r.Reduced = (processorTime() - began).Seconds(), b.reductions
	return r, err
}
