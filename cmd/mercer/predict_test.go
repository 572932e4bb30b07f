package main

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

const fruitModel = testdata + "v1/forms/mlp.safetensors"

// watcher notes how much input was left when the first output came.
type watcher struct {
	bytes.Buffer
	input  *strings.Reader
	unread int
	mutex  sync.Mutex
}

func (w *watcher) Read(buffer []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.input.Read(buffer)
}

func (w *watcher) Write(text []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.Len() == 0 {
		w.unread = w.input.Len()
	}
	return w.Buffer.Write(text)
}

func TestPredictPrintsAsItReadsStandardInput(t *testing.T) {
	const rows = 30_000
	var text strings.Builder
	text.WriteString("id,weight,colour,sugar\n")
	for i := range rows {
		fmt.Fprintf(&text, "%06d,99,yellow,2.3\n", i)
	}
	out := &watcher{input: strings.NewReader(text.String())}
	cmd := predictCommand()
	cmd.SetArgs([]string{fruitModel, "-", "--keep", "id"})
	cmd.SetIn(out)
	cmd.SetOut(out)
	cmd.SetErr(io.Discard)
	testkit.Must(t, cmd.ExecuteContext(t.Context()))
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(lines) != rows+1 || out.unread < text.Len()/2 {
		t.Fatalf("printed %d lines, the first with %d bytes unread", len(lines), out.unread)
	}
	for i, line := range lines[1:] {
		if !strings.HasSuffix(line, fmt.Sprintf(",%06d", i)) {
			t.Fatalf("row %d is %q", i, line)
		}
	}
}

func TestTopAndKeptColumns(t *testing.T) {
	data := tempFile(t, "note,weight,colour,sugar,fruit\n=1+1,99,yellow,2.3,lime\n")
	all, err := command(t, "predict", fruitModel, data)
	testkit.Must(t, err)
	top, err := command(t, "predict", fruitModel, data, "--top", "2", "--keep", "note,fruit")
	testkit.Must(t, err)
	header, row, _ := strings.Cut(strings.TrimSpace(top), "\n")
	cells := strings.Split(row, ",")
	if header != "fruit,p(fruit),fruit 2,p(fruit 2),note,fruit (input)" || !strings.HasSuffix(row, ",'=1+1,lime") ||
		!strings.Contains(all, "\n"+cells[0]+",") || cells[2] == cells[0] ||
		!strings.Contains(all, cells[1]) || !strings.Contains(all, cells[3]) {
		t.Errorf("printed %q, and with all classes %q", top, all)
	}
	_, err = command(t, "predict", fruitModel, data, "--top", "0")
	testkit.Fails(t, err, "--top is 0")
	_, err = command(t, "predict", testdata+"v1/regression.safetensors", data, "--top", "1")
	testkit.Fails(t, err, "does not apply to regression")
}

func TestEvalPoolsChunksAndSkipsRowsWithNoLabel(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "model")
	for label, ignore := range map[string]string{"ring": "id,radius", "radius": "id,ring"} {
		// The second part is all wrong, so that the chunks score differently.
		good, bad := "1,outer,2.5,0,2.5\n", "2,-1,0.5,0,9\n"
		score := func(rows string) resultsJSON {
			return jsonResults(t, "eval", saved, tempFile(t, "id,ring,x,y,radius\n"+rows))
		}
		jsonResults(t, "train", ringsFile(t, 1), "--label", label, "--ignore", ignore, "--out", saved)
		small := score(good + good + good + bad)
		large := score(strings.Repeat(good, 7500) + strings.Repeat("3,,1,1,\n", 9000) + strings.Repeat(bad, 2500))
		figure := func(r resultsJSON) []float64 {
			if r.TestError != nil {
				return []float64{*r.TestError}
			}
			return []float64{*r.TestRMSE}
		}
		testkit.Near(t, "the score", figure(large), figure(small), 1e-4)
		if large.TestRows != 10_000 || figure(small)[0] == 0 {
			t.Errorf("scored %v on %d rows", figure(large), large.TestRows)
		}
	}
}

func TestThousandsOfCategoriesAllCountInLittleMemory(t *testing.T) {
	var text strings.Builder
	text.WriteString("code,size,y\n")
	for i := range 45_000 {
		fmt.Fprintf(&text, "t%d,%.3f,%d\n", i%5000, math.Sin(float64(i)), i%2)
	}
	path := tempFile(t, text.String())
	testkit.AtMost(t, "the error", *jsonResults(t, "train", path, "--test", path, "--memory", "0.5", "--group", "none").TestError, 0)
}
