package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

// markupTable has a column and classes that are named in markup.
func markupTable(t *testing.T) string {
	rng, text := rand.New(rand.NewPCG(1, 1)), "x,y,<script>z,<script>class\n"
	for i := range 60 {
		text += fmt.Sprintf("%.3f,%.3f,%.3f,<script>%d\n", float64(i%2)+rng.Float64(), rng.Float64(), rng.Float64(), i%2)
	}
	return tempFile(t, text)
}

func TestReportOnEveryModel(t *testing.T) {
	table, images := markupTable(t), strokesFolder(t)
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
			_, err := command(t, append([]string{"train", c.data, "--epochs", "3", "--out", saved}, strings.Fields(c.flags)...)...)
			testkit.Must(t, err)
			_, err = command(t, "report", saved, c.data, "--out", saved+".html")
			testkit.Must(t, err)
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
	table := markupTable(t)
	for want, flags := range map[string][]string{
		"--out FILE.html":    nil,
		"overwrite an input": {"--out", table},
		"cannot be written":  {"--out", filepath.Join(t.TempDir(), "absent", "page.html")},
	} {
		_, err := command(t, append([]string{"report", "model", table}, flags...)...)
		testkit.Fails(t, err, want)
	}
}
