package main

import (
	"path/filepath"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/model/onnx"
)

func TestExportWritesWhatTheLibraryDoes(t *testing.T) {
	out := filepath.Join(t.TempDir(), "fruit.onnx")
	_, err := command(t, "export", fruitModel, "--out", out)
	testkit.Must(t, err)
	m, err := model.Load(fruitModel)
	testkit.Must(t, err)
	want, err := onnx.Export(m)
	testkit.Must(t, err)
	if readText(t, out) != string(want) {
		t.Error("the files differ")
	}
	_, err = command(t, "export", fruitModel)
	testkit.Fails(t, err, "--out FILE.onnx")
	_, err = command(t, "export", out, "--out", out)
	testkit.Fails(t, err, "overwrite an input")
}
