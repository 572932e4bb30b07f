//go:build unix

package model_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mercer/mercer/internal/testkit"
	"github.com/mercer/mercer/internal/testkit/toy"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// A limit on the size of files stands in for a full disk.
func TestAFailedSaveLeavesTheOldFileWhole(t *testing.T) {
	old, large := started(t, tensor.Float32), started(t, tensor.Float32, &nodes.Dense{Width: 20000})
	path := filepath.Join(t.TempDir(), "m")
	testkit.Must(t, old.Save(path))

	var limit syscall.Rlimit
	testkit.Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	testkit.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2 << 20, Max: limit.Max}))
	err := large.Save(path)
	testkit.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	testkit.Fails(t, err, "saving", "too large")

	loaded, err := model.Load(path)
	testkit.Must(t, err)
	testkit.Near(t, "the predictions", toy.Values(t, loaded, images), toy.Values(t, old, images), 0)
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}
