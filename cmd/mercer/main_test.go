package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
)

// command runs the program. Its error holds what went to standard error.
func command(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if run(t.Context(), args, &stdout, &stderr) != 0 {
		return stdout.String(), errors.New(stderr.String())
	}
	return stdout.String(), nil
}

// resultsJSON is what --json prints.
type resultsJSON struct {
	results
	TestError      *float64 `json:"test_error"`
	TestLogLoss    *float64 `json:"test_log_loss"`
	TestRMSE       *float64 `json:"test_rmse"`
	TestRows       int      `json:"test_rows"`
	ValidationRMSE float64  `json:"validation_rmse"`
	BaselineError  *float64 `json:"baseline_error"`
}

func jsonResults(t *testing.T, args ...string) (r resultsJSON) {
	t.Helper()
	out, err := command(t, append(args, "--json")...)
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal([]byte(out), &r))
	return r
}

func tempFile(t *testing.T, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data.csv")
	testkit.Must(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

// ringsFile has the columns id, ring, x, y and radius.
func ringsFile(t *testing.T, seed uint64) string {
	data, text := toy.Rings(90, 3, seed), "id,ring,x,y,radius\n"
	for i, label := range data.Labels {
		p := dense.Floats[float32](data.X)[2*i:]
		text += fmt.Sprintf("%d,%s,%v,%v,%v\n", i, []string{"=1+1", "-1", "outer"}[label], p[0], p[1], math.Hypot(float64(p[0]), float64(p[1])))
	}
	return tempFile(t, text)
}

func strokesFolder(t *testing.T) string {
	const rows, side = 60, 12
	folder := t.TempDir()
	for seed, part := range []string{"train", "t10k"} {
		data := toy.Strokes(rows, side, uint64(seed))
		images, err := binary.Append(nil, binary.BigEndian, []int32{0x803, rows, side, side})
		testkit.Must(t, err)
		labels := []byte{0, 0, 8, 1, 0, 0, 0, rows}
		for _, pixel := range dense.Floats[float32](data.X) {
			images = append(images, byte(255*pixel))
		}
		for _, label := range data.Labels {
			labels = append(labels, byte(label))
		}
		testkit.Must(t, os.WriteFile(filepath.Join(folder, part+"-images-idx3-ubyte"), images, 0o600))
		testkit.Must(t, os.WriteFile(filepath.Join(folder, part+"-labels-idx1-ubyte"), labels, 0o600))
	}
	return folder
}

func TestDemo(t *testing.T) {
	if testing.Short() {
		t.Skip("takes minutes without assembly")
	}
	testkit.AtMost(t, "the test error", *jsonResults(t, "demo").TestError, 0.025)
}

func TestTrainEvalAndPredictAgree(t *testing.T) {
	data, test, saved := ringsFile(t, 1), ringsFile(t, 2), filepath.Join(t.TempDir(), "model")
	trained := jsonResults(t, "train", data, "--test", test, "--label", "ring", "--ignore", "id,5", "--width", "4", "--balanced", "--out", saved)
	testkit.AtMost(t, "the test error", *trained.TestError, 0.1)
	if evaluated := jsonResults(t, "eval", saved, test); *evaluated.TestError != *trained.TestError || trained.TrainSeconds <= 0 || len(trained.Stages) != 2 {
		t.Errorf("train gave %+v, and eval %+v", trained, evaluated)
	}
	if left, _ := os.ReadDir(filepath.Dir(saved)); len(left) != 1 {
		t.Errorf("left %v behind", left)
	}

	out, err := command(t, "predict", saved, tempFile(t, "y,x\n0,2.5\n1.5,0\n0.5,0\n"))
	testkit.Must(t, err)
	var first []string
	for line := range strings.Lines(out) {
		first = append(first, strings.Split(line, ",")[0])
	}
	if got := strings.Join(first, " "); got != "ring outer -1 '=1+1" {
		t.Errorf("predicted %q", out)
	}
}

func TestRegressionReportsRMSE(t *testing.T) {
	r := jsonResults(t, "train", ringsFile(t, 1), "--test", ringsFile(t, 2), "--ignore", "id,ring")
	testkit.AtMost(t, "the test RMSE", *r.TestRMSE, 0.15)
	if r.TestError != nil {
		t.Error("regression has a test error")
	}
}

func TestEveryModelIsReachable(t *testing.T) {
	folder, saved := strokesFolder(t), filepath.Join(t.TempDir(), "model")
	for flags, layer := range map[string]string{
		"--form rff --centers 20 --method backprop": `"fourier"`, "--depth auto --kernel laplacian --bandwidth 1": `"laplacian"`,
		"--depth 0 --prune 0.5 --output-loss hinge": `"temperature"`, "--model skn --form param --kernel polynomial --degree 3": `"degree":3`,
		"--model mlp --dropout 0.1 --width 8": `"dropout"`, "--model skcn --channels 2": `"polynomial"`, "--model skcn --form rff --channels 2 --centers 8": `"fourier_conv"`,
		"--model cnn --channels 2,2": `"relu"`, "--model klenet --hidden-loss srs2": `"expansion"`, "--model lenet": `"linear"`,
		"--hidden-loss plain-srs2 --output-loss srs": `"dense"`, "--model skn --output-loss srs": `"dense"`,
		"--hidden-loss plain-srs1": `"expansion"`, "--depth 0 --output-loss srs": `"dense"`,
	} {
		trained := jsonResults(t, append([]string{"train", folder, "--epochs", "3", "--out", saved}, strings.Fields(flags)...)...)
		file, err := os.ReadFile(saved)
		testkit.Must(t, err)
		if !strings.Contains(strings.ReplaceAll(string(file), `\`, ""), layer) || *jsonResults(t, "eval", saved, folder).TestError != *trained.TestError {
			t.Errorf("%s: the saved model has no %s, or scores otherwise", flags, layer)
		}
	}
}

func TestMistakesNameTheCause(t *testing.T) {
	data := ringsFile(t, 1)
	for flags, phrase := range map[string]string{
		"--model svm": `--model is "svm"`, "--epochs 0": "--epochs is 0", "--centers -3": `--centers is "-3"`, "--bandwidth -1": "--bandwidth is -1",
		"--model mlp --form rff": "--form does not apply", "--dropout 0.5": "--dropout does not apply", "--degree 3": "--degree applies only",
		"--model skcn": "must be images", "--label nothing": "nothing", "--balanced": "does not apply to regression",
		"--out " + data: "would overwrite an input", "--out " + filepath.Join(data, "below"): "cannot be written",
		"--test " + tempFile(t, "id,ring,x,y\n1,outer,2,3\n"): "does not have a label", "extra": "usage: mercer train DATA",
	} {
		out, err := command(t, append([]string{"train", data}, strings.Fields(flags)...)...)
		testkit.Fails(t, err, phrase)
		if out != "" {
			t.Errorf("%s printed %q", flags, out)
		}
	}
	_, err := command(t, "predict", data, data)
	testkit.Fails(t, err, "not a model")
}
