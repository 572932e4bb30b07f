//go:build unix

package model_test

import (
	"cmp"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

func TestAFailedSaveLeavesTheOldFileWhole(t *testing.T) {
	if testkit.Delegated(t) {
		return
	}
	old, large := started(t, tensor.Float32), started(t, tensor.Float32, &nodes.Dense{Width: 20000})
	path := filepath.Join(t.TempDir(), "m")
	testkit.Must(t, old.Save(path))

	free := testkit.FillDisk(t, 2<<20)
	err := large.Save(path)
	free()
	testkit.Fails(t, err, "saving", "too large")

	loaded, err := model.Load(path)
	testkit.Must(t, err)
	testkit.Near(t, "the predictions", toy.Values(t, loaded, images), toy.Values(t, old, images), 0)
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestAModelPassesThroughAPipe(t *testing.T) {
	m, path := everyLayer(t, tensor.Float32), filepath.Join(t.TempDir(), "pipe")
	testkit.Must(t, syscall.Mkfifo(path, 0o600))
	written := make(chan error)
	go func() { written <- m.Save(path) }()
	loaded, err := model.Load(path)
	testkit.Must(t, cmp.Or(err, <-written))
	testkit.Near(t, "the predictions", toy.Values(t, loaded, images), toy.Values(t, m, images), 0)
}
