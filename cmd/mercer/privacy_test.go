package main

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/conformal"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

const (
	people   = 150
	rareName = "Lindisfarne"
	topWage  = "987654.3"
)

// peopleFile has a person whose town is nobody else's and whose wage is the highest. Every tenth person comes three times.
func peopleFile(t *testing.T, classes bool) string {
	rng, text := rand.New(rand.NewPCG(1, 0)), "wage,a,b,c,town,y\n"
	for i := range people {
		wage, town := fmt.Sprintf("%.1f", 3e4+5e4*rng.Float64()), []string{"York", "Bath"}[i%2]
		if i == 7 {
			wage, town = topWage, rareName
		}
		a, b, c := rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()
		y := fmt.Sprintf("%.3f", math.Sin(a*b)+c*c)
		if classes {
			y = fmt.Sprint(a*b > c)
		}
		text += strings.Repeat(fmt.Sprintf("%s,%.4f,%.4f,%.4f,%s,%s\n", wage, a, b, c, town, y), 1+2*min(1, i%10/9))
	}
	return tempFile(t, text)
}

// eachKernelLayer visits every layer that has centres, with what the layers below it make of x.
func eachKernelLayer(t *testing.T, layers []nodes.Layer, x *tensor.Dense, visit func(centers, images *tensor.Dense)) {
	t.Helper()
	for _, layer := range layers {
		d := nodes.Describe(layer)
		if centers := d.Tensors["centers"]; centers != nil {
			visit(*centers, x)
		} else if d.Type == "sequence" {
			eachKernelLayer(t, d.Inner(), x, visit)
		} else {
			for _, branch := range d.Inner() {
				eachKernelLayer(t, []nodes.Layer{branch}, x, visit)
			}
		}
		network, err := forward.Frozen([]nodes.Layer{layer}, x.Dtype(), dense.RowShape(x))
		testkit.Must(t, err)
		out := dense.Zeros(x.Dtype(), dense.Batch(dense.Len(x), network.Shape())...)
		testkit.Must(t, network.Run(t.Context(), out.Raw, x.Raw))
		x = out
	}
}

func rowsOf(x *tensor.Dense) [][]float64 {
	return slices.Collect(slices.Chunk(dense.Float64s(x), dense.RowSize(x)))
}

// recovered returns how many of some rows an attacker finds: those that a stored point is far nearer to than any other row is.
func recovered(stored, rows [][]float64) (count int) {
	for _, row := range rows {
		nearest, neighbour := math.Inf(1), math.Inf(1)
		for _, point := range stored {
			nearest = min(nearest, floats.Distance(row, point, 2))
		}
		for _, other := range rows {
			if distance := floats.Distance(row, other, 2); distance > 0 {
				neighbour = min(neighbour, distance)
			}
		}
		if nearest < neighbour/50 {
			count++
		}
	}
	return count
}

// attack returns the most rows that any layer of a model's file gives away, and how many its calibration does.
func attack(t *testing.T, path, data string) (fromCenters, fromAnchors int) {
	t.Helper()
	m, err := model.Load(path)
	testkit.Must(t, err)
	set, _, err := m.Schema().Read(data, dataset.Options{})
	testkit.Must(t, err)
	eachKernelLayer(t, m.Spec().Layers, set.X, func(centers, images *tensor.Dense) {
		if dense.RowSize(centers) > 3 { // on a line, some centre lies beside any row by chance
			fromCenters = max(fromCenters, recovered(rowsOf(centers), rowsOf(images)))
		}
	})
	tensors := map[string]*tensor.Dense{}
	if conformal.Encode(m.Spec().Calibration, tensors) == nil {
		return fromCenters, 0
	}
	axes, anchors, rows := rowsOf(tensors["calibration.axes"]), rowsOf(tensors["calibration.anchors"]), rowsOf(set.X)
	features := len(rows[0])
	for _, row := range rows {
		floats.Sub(row, axes[0][:features])
		floats.Mul(row, axes[1][:features])
	}
	for i := range anchors {
		anchors[i] = anchors[i][:features]
	}
	return fromCenters, recovered(anchors, rows)
}

func TestRowsCanBeRecoveredOnlyFromAnExactModel(t *testing.T) {
	for _, c := range []struct {
		line    string
		classes bool
	}{
		{"train", false}, {"train", true}, {"train --model kmlp", false}, {"train --model kmlp --method backprop", true},
		{"train --model skn --depth 2", true}, {"tune --model kmlp --trials 2", true},
	} {
		t.Run(c.line, func(t *testing.T) {
			data := peopleFile(t, c.classes)
			for _, exact := range []bool{false, true} {
				var said bytes.Buffer
				path := filepath.Join(t.TempDir(), "model")
				testkit.Equal(t, run(t.Context(), append(strings.Fields(c.line), data, "--out", path, fmt.Sprint("--exact=", exact)), &said, &said), 0)
				file, err := os.ReadFile(path)
				testkit.Must(t, err)
				rows, anchors := attack(t, path, data)
				if exact && rows < people*9/10 || !exact && rows > 0 || anchors > 0 {
					t.Errorf("with --exact=%v, the centres give %d rows away and the calibration %d", exact, rows, anchors)
				}
				testkit.Equal(t, bytes.Contains(file, []byte(rareName)), exact)
				testkit.Equal(t, bytes.Contains(file, []byte(topWage)), false)
				testkit.Equal(t, strings.Contains(said.String(), "this model holds training rows"), exact)
			}
		})
	}
}

func TestAllRowsAsCentresIsExact(t *testing.T) {
	var said bytes.Buffer
	data, path := peopleFile(t, true), filepath.Join(t.TempDir(), "model")
	run(t.Context(), []string{"train", data, "--centers", "all", "--out", path}, &said, &said)
	if rows, _ := attack(t, path, data); rows < people || !strings.Contains(said.String(), "this model holds training rows") {
		t.Errorf("it gives %d rows away, and said %s", rows, &said)
	}
}

func TestTheTestRowsChangeNoBitOfTheModel(t *testing.T) {
	data, files := peopleFile(t, true), map[string]bool{}
	large := tempFile(t, "wage,a,b,c,town,y\n"+strings.Repeat("1,2,3,4,York,true\n", 200_000))
	for _, flags := range [][]string{nil, {"--test", large}} {
		path := filepath.Join(t.TempDir(), "model")
		_, err := command(t, append([]string{"train", data, "--out", path, "--memory", "0.01"}, flags...)...)
		testkit.Must(t, err)
		file, err := os.ReadFile(path)
		testkit.Must(t, err)
		files[string(file)] = true
	}
	testkit.Equal(t, len(files), 1)
}
