package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
	_ "modernc.org/sqlite"
)

const orders = "../../testdata/orders/orders"

var orderFormats = []string{".csv", ".parquet", ".xlsx", ".jsonl"}

func TestOneTableGivesOneModelInEveryFormat(t *testing.T) {
	var models []string
	for _, ending := range orderFormats {
		path := filepath.Join(t.TempDir(), "model")
		succeed(t, "train", orders+ending, "--out", path)
		models = append(models, path)
		testkit.Equal(t, bytes.Equal(contentOf(t, path), contentOf(t, models[0])), true)
		testkit.Equal(t, succeed(t, "predict", models[0], orders+ending, "--keep", "order,zip"), succeed(t, "predict", path, orders+".csv", "--keep", "order,zip"))
	}
	m, err := model.Load(models[0])
	testkit.Must(t, err)
	var kinds []dataset.Kind
	for _, column := range m.Schema().Columns {
		kinds = append(kinds, column.Kind)
	}
	testkit.Equal(t, fmt.Sprint(kinds), "[ignored number number category category category time time duration tags label]")
}

func contentOf(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	testkit.Must(t, err)
	return content
}

func TestAQueryGivesWhatItsFileDoes(t *testing.T) {
	database, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "orders.db"))
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, database.Close()) })
	_, err = database.Exec(string(contentOf(t, orders+".sql")))
	testkit.Must(t, err)
	query := func(text string) *sql.Rows {
		rows, err := database.QueryContext(t.Context(), text)
		testkit.Must(t, err)
		return rows
	}
	want, _, err := dataset.Read(orders+".csv", dataset.Options{})
	testkit.Must(t, err)
	got, _, err := dataset.ReadRows(query("SELECT * FROM orders"), dataset.Options{})
	testkit.Must(t, err)
	testkit.Equal(t, got.Schema, want.Schema)
	testkit.Equal(t, got.X.Float32s(), want.X.Float32s())
	testkit.Equal(t, got.Labels, want.Labels)

	// A sum has no declared type, so the boolean comes as 0 and 1.
	const later = `SELECT "order", extras, slot, placed_at, day, member + 0 AS member, zip, town, items, weight FROM orders`
	_, err = want.Schema.ReadRowChunks(query(later), dataset.Options{Keep: []string{"items"}}, func(chunk dataset.Chunk) error {
		testkit.Equal(t, chunk.Set.X.Float32s(), want.X.Float32s())
		testkit.Equal(t, chunk.KeptTypes[2:4], [][]cell.Type{{cell.Integer}, {cell.Null}})
		return nil
	})
	testkit.Must(t, err)
	_, _, err = want.Schema.ReadRows(query("SELECT * FROM orders WHERE 0"), dataset.Options{})
	testkit.Fails(t, err, "query: there are no rows")
}

func TestPredictWritesKeysUntouched(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "model")
	succeed(t, "train", orders+".csv", "--out", path)
	keep := []string{"order", "items", "zip", "member", "placed_at", "weight"}
	kept := func(file string, columns ...string) (cells [][]string, types [][]cell.Type) {
		_, err := dataset.NumericSchema([]int{1}, nil, 1).ReadChunks(file, dataset.Options{Keep: keep, Ignore: columns, EveryRow: true}, func(c dataset.Chunk) error {
			cells, types = c.Kept, c.KeptTypes
			return nil
		})
		testkit.Must(t, err)
		return cells, types
	}
	want, wantTypes := kept(orders+".parquet", "order", "items", "town", "zip", "member", "day", "placed_at", "slot", "extras", "late")
	for _, name := range []string{"out.parquet", "out.jsonl"} {
		out := filepath.Join(folder, name)
		testkit.Equal(t, succeed(t, "predict", path, orders+".parquet", "--keep", strings.Join(keep, ","), "--out", out), "")
		got, types := kept(out, "late", "p(False)", "p(True)", "order", "items", "zip", "member", "placed_at")
		testkit.Equal(t, got, want)
		testkit.Equal(t, types[3][:4], wantTypes[3][:4])
	}
	out := filepath.Join(folder, "out.csv")
	succeed(t, "predict", path, orders+".parquet", "--keep", "order", "--out", out)
	written := contentOf(t, out)
	testkit.Equal(t, bytes.Contains(written, []byte(",'"+want[0][0])), true)
	_, err := command(t, "predict", path, "../../testdata/fruit.csv", "--out", out)
	testkit.Fails(t, err, "the header lacks")
	testkit.Equal(t, contentOf(t, out), written)
	_, err = command(t, "predict", path, orders+".csv", "--out", filepath.Join(folder, "out.xlsx"))
	testkit.Fails(t, err, "name a .csv, .parquet or .jsonl file")
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	out, err := command(t, args...)
	testkit.Must(t, err)
	return out
}

func TestTrainAndExplainReadStandardInput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	for _, args := range [][]string{{"train", "-", "--out", path}, {"explain", path, "-"}} {
		for _, ending := range orderFormats[:3] {
			file, err := os.Open(orders + ending)
			testkit.Must(t, err)
			before := os.Stdin
			os.Stdin = file
			out := succeed(t, args...)
			os.Stdin = before
			testkit.Must(t, file.Close())
			testkit.Equal(t, strings.Contains(out, "Expect error") || strings.Contains(out, "weight"), true)
		}
	}
}

func TestALabelCannotCommandTheTerminal(t *testing.T) {
	const harmful = "a\x1b[2J\rb\u009b"
	text := "x,y\n"
	for i := range 40 {
		text += fmt.Sprintf("%d.5,%s\n", i%2*50+i, []string{"ok", strings.ReplaceAll(harmful, "\r", "")}[i%2])
	}
	data, path := tempFile(t, text), filepath.Join(t.TempDir(), "model")
	for _, args := range [][]string{{"train", data, "--test", data, "--out", path}, {"eval", path, data, "--json"}, {"explain", path, data, "--row", "2"}, {"eval", path, harmful}} {
		var out bytes.Buffer
		run(t.Context(), args, &out, &out)
		if strings.ContainsAny(out.String(), "\x1b\r\u009b") || !strings.Contains(out.String(), "[2J") {
			t.Errorf("%s printed %q", args[0], out.String())
		}
	}
	testkit.Equal(t, strings.Contains(succeed(t, "predict", path, data), "\na\x1b[2Jb\u009b,"), true)
}

func TestASchemaFollowsItsModelsTask(t *testing.T) {
	file := tempFile(t, "x,y\n1.5,0\n2.5,1\n3.5,0\n")
	for _, task := range []dataset.Task{dataset.Classify, dataset.Regress} {
		data, _, err := dataset.Read(file, dataset.Options{Task: task})
		testkit.Must(t, err)
		spec := model.Spec{Shape: []int{1}, Schema: data.Schema}
		if task == dataset.Regress {
			spec.Classes = []string{"0", "1"}
		}
		width := max(1, len(spec.Classes))
		spec.Layers = []nodes.Layer{&nodes.Dense{Width: width, Weights: dense.Zeros(tensor.Float32, 1, width), Bias: dense.Zeros(tensor.Float32, width)}}
		m, err := model.New(spec)
		testkit.Must(t, err)
		path := filepath.Join(t.TempDir(), "model")
		testkit.Must(t, m.Save(path))
		r := jsonResults(t, "eval", path, file)
		testkit.Equal(t, []bool{r.TestError != nil, r.TestRMSE != nil}, []bool{width == 2, width == 1})
	}
}

func TestImagesGetACalibratedConvolutionalNetwork(t *testing.T) {
	folder, path := strokesFolder(t), filepath.Join(t.TempDir(), "model")
	for flag, convolutional := range map[string]bool{"--epochs": true, "--centers": false} {
		succeed(t, "train", folder, flag, "10", "--out", path)
		m, err := model.Load(path)
		testkit.Must(t, err)
		isConv := func(layer nodes.Layer) bool { return nodes.Describe(layer).Windows["window"] != nil }
		testkit.Equal(t, slices.ContainsFunc(m.Spec().Layers, isConv), convolutional)
		if convolutional && (m.Spec().Temperature == 0 || len(m.Validations()) != 1) {
			t.Errorf("the temperature is %v, and the validations %v", m.Spec().Temperature, m.Validations())
		}
	}
}
