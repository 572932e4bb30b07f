package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/model"
)

// TestMain lets a test run this program as a process of its own.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_CONVNET") != "" {
		main()
		return
	}
	m.Run()
}

// strokesFolder writes toy images as IDX files.
func strokesFolder(t *testing.T) string {
	const rows, side = 2000, 8
	folder, data := t.TempDir(), toy.Strokes(rows, side, 1)
	write := func(name string, elements []byte, shape ...uint32) {
		var file bytes.Buffer
		testkit.Must(t, binary.Write(&file, binary.BigEndian, append([]uint32{0x800 + uint32(len(shape))}, shape...)))
		testkit.Must(t, os.WriteFile(filepath.Join(folder, name), append(file.Bytes(), elements...), 0o600))
	}
	var pixels, labels []byte
	for _, value := range data.X.Float32s() {
		pixels = append(pixels, byte(255*value))
	}
	for _, label := range data.Labels {
		labels = append(labels, byte(label))
	}
	write("train-images-idx3-ubyte", pixels, rows, side, side)
	write("train-labels-idx1-ubyte", labels, rows)
	return folder
}

func TestASecondProcessPredictsWithWhatWasSaved(t *testing.T) {
	folder, file := strokesFolder(t), filepath.Join(t.TempDir(), "net.safetensors")
	for way := range ways {
		testkit.Must(t, run(way, folder, file))
		second := exec.CommandContext(t.Context(), os.Args[0], "predict", folder, file)
		second.Env = append(os.Environ(), "RUN_CONVNET=1")
		output, err := second.CombinedOutput()
		var percent float64
		if _, scanErr := fmt.Sscanf(string(output), "%f", &percent); err != nil || scanErr != nil || percent > 5 {
			t.Errorf("after %s, predict printed %q and ended with %v", way, output, err)
		}
	}
}

func TestTheStockNetworkBecomesAModel(t *testing.T) {
	file := filepath.Join(t.TempDir(), "net.model")
	testkit.Must(t, run("stock", strokesFolder(t), file))
	m, err := model.Load(file)
	toy.Learns(t, m, err, toy.Strokes(200, 8, 2), 0.05)
	_, err = os.Stat(file + ".onnx")
	testkit.Must(t, err)
}
