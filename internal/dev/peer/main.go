// Command peer compares the Peer benchmarks of package nodes with PyTorch, and prints a Markdown table.
//
//	go run ./internal/dev/peer [-rounds N] PYTHON [CASE...]
//
// Run it from the repository's root. PYTHON is an interpreter that has PyTorch, for bench.py. The two sides take turns
// at each case, so that both meet the same load on the machine, and each side's best time counts. Ours is also run on one core.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	script = "internal/dev/peer/bench.py"
	steps  = 30 // of which the best counts
)

var cases = []string{
	"matmul", "poly-conv", "conv-block", "gram-784", "expand-784", "solve", "lenet", "rff", "expand-16", "gram-16", "rff-conv", "alignment",
	"stock-convnet",
}

func main() {
	rounds := flag.Int("rounds", 3, "turns that each side takes at each case")
	flag.Parse()
	if flag.NArg() < 1 {
		log.Fatal("usage: peer [-rounds N] PYTHON [CASE...]")
	}
	if flag.NArg() > 1 {
		cases = flag.Args()[1:]
	}
	if err := compare(context.Background(), flag.Arg(0), *rounds); err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, python string, rounds int) error {
	scratch, err := os.MkdirTemp("", "peer")
	if err != nil {
		return errors.WithStack(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	benchmarks := filepath.Join(scratch, "nodes.test")
	if _, err := words(ctx, nil, "go", "test", "-c", "-o", benchmarks, "github.com/mercer/mercer/nodes"); err != nil {
		return err
	}
	type row struct{ ours, alone, theirs, speed, peak float64 }
	var rows []row
	var burst float64
	for _, name := range cases {
		ours, alone, theirs, speed, peak := math.Inf(1), math.Inf(1), math.Inf(1), 0.0, 0.0
		benchmark := []string{benchmarks, "-test.run=^$", "-test.bench=Peer/^" + name + "$", "-test.benchtime=" + strconv.Itoa(steps) + "x"}
		for range rounds {
			goWords, err := words(ctx, nil, benchmark...)
			if err != nil {
				return err
			}
			peak = max(peak, sustainedGFLOPS(beside(goWords, "best-ms", -1)))
			aloneWords, err := words(ctx, []string{"GOMAXPROCS=1"}, benchmark...)
			if err != nil {
				return err
			}
			torchWords, err := words(ctx, nil, python, script, name)
			if err != nil {
				return err
			}
			ours, speed = min(ours, beside(goWords, "best-ms", -1)), max(speed, beside(goWords, "GFLOP/s", -1))
			alone, theirs = min(alone, beside(aloneWords, "best-ms", -1)), min(theirs, beside(torchWords, name, 1))
		}
		rows, burst = append(rows, row{ours, alone, theirs, speed, peak}), max(burst, burstGFLOPS())
	}
	fmt.Printf("%d cores, %s, peak %.0f GFLOP/s\n\n", runtime.GOMAXPROCS(0), simd.For[float32]().Name(), burst)
	fmt.Println("| case | mercer, ms | PyTorch, ms | PyTorch / mercer | share of peak | of the sustained peak | one core / all |\n|---|--:|--:|--:|--:|--:|--:|")
	var ratios []float64
	for i, r := range rows {
		ratios = append(ratios, r.theirs/r.ours)
		fmt.Printf("| %s | %.2f | %.1f | %.2f | %.0f%% | %.0f%% | %.2f |\n",
			cases[i], r.ours, r.theirs, r.theirs/r.ours, 100*r.speed/burst, 100*r.speed/r.peak, r.alone/r.ours)
	}
	fmt.Printf("| geometric mean | | | %.2f | | | |\n", stat.GeometricMean(ratios, nil))
	return nil
}

// words runs a command with some more environment variables, and returns the words that it printed.
func words(ctx context.Context, env []string, command ...string) ([]string, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stderr, cmd.Env = os.Stderr, append(os.Environ(), env...)
	out, err := cmd.Output()
	return strings.Fields(string(out)), errors.Wrap(err, command[0])
}

// beside returns the number at an offset from a word, or NaN.
func beside(words []string, word string, offset int) float64 {
	if at := slices.Index(words, word); at >= 0 && at+offset >= 0 && at+offset < len(words) {
		if value, err := strconv.ParseFloat(words[at+offset], 64); err == nil {
			return value
		}
	}
	return math.NaN()
}

// burstGFLOPS measures float32 multiply-adds from registers, on every core at once. Each core's best short burst counts.
func burstGFLOPS() float64 {
	best := make([]float64, runtime.GOMAXPROCS(0))
	var cores sync.WaitGroup
	for core := range best {
		cores.Go(func() {
			for range 100 {
				start := time.Now()
				count := simd.For[float32]().Spin(1 << 20)
				best[core] = max(best[core], 2*float64(count)/time.Since(start).Seconds()/1e9)
			}
		})
	}
	cores.Wait()
	return floats.Sum(best)
}

// sustainedGFLOPS times those multiply-adds as a case is timed: the best of some steps, each about so many milliseconds long on all the cores.
func sustainedGFLOPS(milliseconds float64) (best float64) {
	const rounds = 1 << 12
	r := simd.For[float32]()
	for tasks, step := parallel.Many, 0; step <= steps; step++ {
		start := time.Now()
		parallel.Run(runtime.GOMAXPROCS(0), tasks, func(_, _ int) { r.Spin(rounds) })
		seconds := time.Since(start).Seconds()
		if step > 0 {
			best = max(best, 2*float64(tasks*rounds*r.Spin(1))/seconds/1e9)
		}
		tasks = 1 + int(float64(tasks)*milliseconds/1e3/seconds)
	}
	return best
}
