package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/model"
)

// shadesFolder has dark and light pictures of mixed sizes, in a training part and a test part.
func shadesFolder(t *testing.T) string {
	folder := t.TempDir()
	for part, count := range map[string]int{"train": 30, "test": 3} {
		for class, level := range map[string]int{"dark": 20, "light": 180} {
			testkit.Must(t, os.MkdirAll(filepath.Join(folder, part, class), 0o700))
			for i := range count {
				picture := image.NewGray(image.Rect(0, 0, 10+i, 40-i))
				for j := range picture.Pix {
					picture.Pix[j] = uint8(level + (i+7*j)%50)
				}
				var file bytes.Buffer
				testkit.Must(t, png.Encode(&file, picture))
				testkit.Must(t, os.WriteFile(filepath.Join(folder, part, class, fmt.Sprint(i, ".png")), file.Bytes(), 0o600))
			}
		}
	}
	return folder
}

func TestTrainOnPicturesAndPredictByName(t *testing.T) {
	folder, saved := shadesFolder(t), filepath.Join(t.TempDir(), "model")
	r := jsonResults(t, "train", folder, "--model", "mlp", "--size", "12x8", "--out", saved)
	if r.TestRows != 6 || *r.TestError != 0 {
		t.Errorf("the error is %v on %d rows", *r.TestError, r.TestRows)
	}
	m, err := model.Load(saved)
	testkit.Must(t, err)
	if shape := m.Schema().RowShape; !slices.Equal(shape, []int{1, 8, 12}) {
		t.Errorf("the model takes %v", shape)
	}
	dark, light := filepath.Join(folder, "test", "dark"), filepath.Join(folder, "test", "light", "1.png")
	for pictures, paths := range map[int][]string{6: {folder}, 3: {dark}, 1: {light}, 4: {light, dark}} {
		out, err := command(t, append([]string{"predict", saved}, paths...)...)
		testkit.Must(t, err)
		rows, err := csv.NewReader(strings.NewReader(out)).ReadAll()
		testkit.Must(t, err)
		if len(rows) != 1+pictures || !slices.Equal(rows[0], []string{"label", "p(dark)", "p(light)", "file"}) {
			t.Fatalf("%v gave\n%s", paths, out)
		}
		for _, row := range rows[1:] {
			if row[0] != filepath.Base(filepath.Dir(row[3])) {
				t.Errorf("%s is said to be %s", row[3], row[0])
			}
		}
	}
	_, err = command(t, "train", folder, "--size", "big")
	testkit.Fails(t, err, "such as 96x64")
}

func TestMessagesAboutDataNameFlags(t *testing.T) {
	folder := shadesFolder(t)
	_, err := command(t, "train", folder, "--skip", "1")
	testkit.Fails(t, err, "--skip does not apply to pictures")
	_, err = command(t, "train", folder, "--size", "500", "--memory", "0.01")
	testkit.Fails(t, err, "needs --memory 0.03 GiB or more; a --size below 500x500")

	if said := flagOf(exportCommand())("LabelFile"); said != "label file" {
		t.Errorf("a command without the flag says %q", said)
	}
}
