package format_test

import (
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestBadFolders(t *testing.T) {
	image := readtest.IDX("ab", 2, 1, 1)
	for want, files := range map[string]map[string]string{
		"no training images":     {"data.csv": "a,y\n1,x\n"},
		"no labels for":          {"train-images-idx3-ubyte": image},
		"not an IDX file":        {"train-images-idx3-ubyte": "<html>", "train-labels-idx1-ubyte": ""},
		"has 1 label":            {"train-images-idx3-ubyte": image, "train-labels-idx1-ubyte": readtest.IDX("a", 1)},
		"more than one data set": {"a-train-images-idx3-ubyte": image, "b-train-images-idx3-ubyte": image},
		"not whole CIFAR-10":     {"data_batch_1.bin": cifarBatch(1)[1:]},
		"record 2 has label 10":  {"data_batch_1.bin": cifarBatch(1, 10)},
		"names 2 classes":        {"data_batch_1.bin": cifarBatch(1, 2), "batches.meta.txt": "a\nb\n"},
	} {
		_, _, err := dataset.Read(readtest.Folder(t, files), dataset.Options{})
		testkit.Fails(t, err, want)
	}
}
