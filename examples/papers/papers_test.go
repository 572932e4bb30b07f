package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/train"
)

func newJob(t *testing.T) *job {
	return &job{ledger: ledger{filepath.Join(t.TempDir(), "cells.jsonl")}, only: regexp.MustCompile(""), log: log.New(io.Discard, "", 0)}
}

func TestARunGoesOnFromItsFinishedCells(t *testing.T) {
	j, runs, broken := newJob(t), 0, true
	sums := table{name: "sums", title: "Sums"}
	sums.add("row", []string{"a", "b"}, []float64{7, 0}, func(column int) experiment {
		return func(_ context.Context, b *bench) (result, error) {
			if column == 0 && broken {
				return result{}, errors.New("no data")
			}
			runs++
			return result{Error: float64(b.size("rows", 9, 3+6*column)), Margin: 0.5}, nil
		}
	})
	expect := func(wantRuns int, phrase string) error {
		var out strings.Builder
		err := j.run(t.Context(), sums, &out)
		if text := out.String(); runs != wantRuns || !strings.Contains(text, phrase) {
			t.Fatalf("after %d runs, printed %s", runs, text)
		}
		return err
	}
	j.reduced = true
	testkit.Fails(t, expect(1, "| row |  | 9.00 ± 0.50 |"), "1 of the cells failed")
	broken = false
	testkit.Must(t, expect(2, "| row | 3.00 ± 0.50<sup>r</sup> (7.00) | 9.00 ± 0.50 |\n\n<sup>r</sup> Reduced to 3 rows."))
	j.reduced = false
	testkit.Must(t, expect(3, "| row | 9.00 ± 0.50 (7.00) | 9.00 ± 0.50 |"))
	testkit.Must(t, expect(3, "(7.00)"))

	testkit.Must(t, os.WriteFile(j.ledger.path, []byte("\r\n{\"table\":"), 0o600))
	testkit.Fails(t, j.run(t.Context(), sums, io.Discard), "cells.jsonl:2 is not a finished cell")
}

func TestValidationChoosesAndOnlyTheWinnerIsTested(t *testing.T) {
	data, test := toy.Rings(120, 3, 1), toy.Rings(100, 3, 2)
	// Under these labels the worse model scores better, so a choice that saw them would take it.
	test.Labels = append(test.Labels[1:], 0)
	diverging := candidate{fit: func(context.Context, *dataset.Set, float64, layerwise.Options) (*model.Model, error) {
		return nil, train.ErrDiverged
	}}
	for _, split := range []task{{data, toy.Rings(60, 3, 3), test, nil}, {data, nil, test, [][]int{span(0, 30), span(30, 60)}}} {
		r, err := contest(func(*bench) (task, error) { return split, nil }, func(b *bench, data *dataset.Set) []candidate {
			return append(duanSize{sigmas: []float64{1000, 0.3, 2000}}.single(b, data), diverging)
		})(t.Context(), &bench{})
		testkit.Must(t, err)
		if !strings.HasPrefix(r.Chosen, "σ 0.3,") || r.Validation > 10 || r.Error < 90 {
			t.Errorf("got %+v", r)
		}
	}
}

func TestIntervals(t *testing.T) {
	testkit.Near(t, "Duan et al.'s 1.47 ± 0.24", []float64{100 * binomialMargin(0.0147, 10000)}, []float64{0.236}, 1e-3)
	testkit.Near(t, "Student's interval", []float64{marginOfMean([]float64{1, 2, 3})}, []float64{4.3027 / math.Sqrt(3)}, 1e-4)
}

func TestHalvesOfAnEasyTable(t *testing.T) {
	b, text := &bench{folder: &folder{root: t.TempDir()}}, "x,label\n"
	for i := range 24 {
		text += fmt.Sprintf("%d,%d\n", i%2*100+i%5, i%2)
	}
	testkit.Must(t, os.Mkdir(filepath.Dir(b.table("easy")), 0o700))
	testkit.Must(t, os.WriteFile(b.table("easy"), []byte(text), 0o600))
	_, err := halves("easy", 25, 2)(t.Context(), b)
	testkit.Fails(t, err, "has 24 rows, but the paper uses 25")
	if testing.Short() {
		return
	}
	r, err := halves("easy", 24, 2)(t.Context(), b)
	testkit.Must(t, err)
	testkit.AtMost(t, "the error", r.Error, 0)
}

func TestOutlinesHaveTheirClass(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		pixels := make([]float32, side*side)
		class := outline(pixels, 0, rng)
		var columns, lines []int
		for at, value := range pixels {
			if value == 1 {
				columns, lines = append(columns, at%side), append(lines, at/side)
			}
		}
		w, h := slices.Max(columns)-slices.Min(columns)+1, slices.Max(lines)-slices.Min(lines)+1
		if len(lines) != 2*(w+h)-4 || class == 1 && w < h+3 || class == 0 && h < w+3 {
			t.Fatalf("a %d×%d outline of %d pixels has class %d", w, h, len(lines), class)
		}
	}
}

func TestOnlyUnionsAreDentedAndTheyAreNoBrighter(t *testing.T) {
	rng, area, odd := rand.New(rand.NewPCG(1, 0)), [2]float64{}, 0.0
	for index := range 600 {
		pixels, dents := make([]float32, side*side), false
		class := region(pixels, index, rng)
		for range 20 {
			dents = dents || dented(pixels, rng)
		}
		if dents != (class == 0) {
			odd++
		}
		area[class] += float64(len(white(pixels)))
	}
	testkit.AtMost(t, "the images that belie their class, as a sliver may", odd, 6)
	testkit.Near(t, "the ratio of the classes' brightness", []float64{area[0] / area[1]}, []float64{1}, 0.1)
}

func TestAQuarterTurn(t *testing.T) {
	src, got, want := make([]float32, side*side), make([]float32, side*side), make([]float32, side*side)
	src[2*side+5], want[5*side+side-1-2] = 1, 1
	turn(got, src, 0.25)
	testkit.Near(t, "the turned image", got, want, 1e-6)
}

func TestTheManualShowsWhatWasMeasured(t *testing.T) {
	page, err := os.ReadFile("../../docs/results.md")
	testkit.Must(t, err)
	for name, table := range tables {
		done, err := ledger{"../../docs/results.jsonl"}.read(table().name)
		testkit.Must(t, err)
		text := table().markdown(done)
		hasRows := !strings.HasSuffix(strings.TrimSpace(text), "---|")
		if hasRows && !strings.Contains(strings.ReplaceAll(string(page), "\r\n", "\n"), text) {
			t.Errorf("docs/results.md should have %s as\n%s", name, text)
		}
	}
}
