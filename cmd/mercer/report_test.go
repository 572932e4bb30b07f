package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/testkit"
)

// reportInputs writes a small table whose columns and classes are named in markup, and a folder of small images.
func reportInputs(t *testing.T) (table, images string) {
	t.Helper()
	const rows, side = 60, 16
	rng, text := rand.New(rand.NewPCG(1, 1)), "x,y,<script>z,<script>class\n"
	labels, pixels := []byte{0, 0, 8, 1, 0, 0, 0, rows}, []byte{0, 0, 8, 3, 0, 0, 0, rows, 0, 0, 0, side, 0, 0, 0, side}
	for i := range rows {
		text += fmt.Sprintf("%.3f,%.3f,%.3f,<script>%d\n", float64(i%2)+rng.Float64(), rng.Float64(), rng.Float64(), i%2)
		labels = append(labels, byte(i%2))
		for range side * side {
			pixels = append(pixels, byte(100*(i%2)+rng.IntN(100)))
		}
	}
	table, images = filepath.Join(t.TempDir(), "table.csv"), t.TempDir()
	testkit.Must(t, os.WriteFile(table, []byte(text), 0o600))
	testkit.Must(t, os.WriteFile(filepath.Join(images, "train-labels-idx1-ubyte"), labels, 0o600))
	testkit.Must(t, os.WriteFile(filepath.Join(images, "train-images-idx3-ubyte"), pixels, 0o600))
	return table, images
}

func TestReportOnEveryModel(t *testing.T) {
	table, images := reportInputs(t)
	for _, c := range []struct {
		data, flags string
		hidden      int
		ending      string
	}{
		{table, "--depth 2", 2, "Confusion matrix"},
		{table, "--depth 0", 0, "Confusion matrix"},
		{table, "--method finetune --holdout 20", 1, "Confusion matrix"},
		{table, "--label 3,2", 0, "Residuals"},
		{table, "--label 3 --depth 1", 1, "Residuals"},
		{table, "--model skn --depth 1 --learn-scales", 1, "Confusion matrix"},
		{table, "--model mlp --depth 2", 2, "Confusion matrix"},
		{images, "--model skcn --channels 2,3", 2, "Confusion matrix"},
		{images, "--model cnn --channels 2", 1, "Confusion matrix"},
		{images, "--model klenet", 1, "Confusion matrix"},
		{images, "--model lenet", 4, "Confusion matrix"},
	} {
		t.Run(c.flags, func(t *testing.T) {
			saved := filepath.Join(t.TempDir(), "model")
			for _, args := range [][]string{
				append([]string{"train", c.data, "--epochs", "3", "--out", saved}, strings.Fields(c.flags)...),
				{"report", saved, c.data, "--out", saved + ".html"},
			} {
				var output strings.Builder
				if run(t.Context(), args, &output, &output) != 0 {
					t.Fatal(output.String())
				}
			}
			written, err := os.ReadFile(saved + ".html")
			testkit.Must(t, err)
			page := string(written)
			if got := strings.Count(page, "<figcaption>Kernel matrix"); got != c.hidden+2 {
				t.Errorf("%d kernel matrices, want those of the input, %d hidden layers and the output", got, c.hidden)
			}
			if !strings.Contains(page, "Learning curve") || !strings.Contains(page, "<h2>"+c.ending) {
				t.Errorf("the page lacks its learning curve or its %s", c.ending)
			}
			if strings.Contains(page, "<script") || c.data == table && !strings.Contains(page, "&lt;script&gt;") {
				t.Error("the table's names are not shown as text")
			}
		})
	}
}

func TestReportChecksItsOutputFirst(t *testing.T) {
	table, _ := reportInputs(t)
	for want, flags := range map[string][]string{
		"--out FILE.html":    nil,
		"overwrite an input": {"--out", table},
		"cannot be written":  {"--out", filepath.Join(t.TempDir(), "absent", "page.html")},
	} {
		var output strings.Builder
		if run(t.Context(), append([]string{"report", "model", table}, flags...), &output, &output) != 1 || !strings.Contains(output.String(), want) {
			t.Errorf("%v: %q, want %q", flags, output.String(), want)
		}
	}
}
