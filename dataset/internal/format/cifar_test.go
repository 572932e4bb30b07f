package format_test

import (
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
)

func cifarBatch(labels ...byte) string {
	var batch strings.Builder
	for _, label := range labels {
		batch.WriteString(string(label) + strings.Repeat("\xff", 1024) + strings.Repeat("\x00", 2048))
	}
	return batch.String()
}

func TestCIFARFolder(t *testing.T) {
	folder := readtest.Folder(t, map[string]string{
		"data_batch_1.bin":    cifarBatch(3),
		"data_batch_2.bin.gz": readtest.Gzip(cifarBatch(9)),
		"batches.meta.txt":    "j\ni\nh\ng\nf\ne\nd\nc\nb\na\n\n",
	})
	testkit.Equal(t, dataset.HasTestPart(folder), false)
	train, summary := readtest.ReadPath(t, dataset.Read, folder, dataset.Options{})
	testkit.Equal(t, []int(train.X.Shape()), []int{2, 3, 32, 32})
	testkit.Equal(t, train.X.Float32s()[1023:1025], []float32{1, 0})
	testkit.Equal(t, dense.Pick(train.Classes, train.Labels), []string{"g", "a"})
	readtest.Warns(t, summary, "2 of CIFAR-10's 5")

	test, _ := readtest.ReadPath(t, train.Schema.Read, readtest.Folder(t, map[string]string{"test_batch.bin": cifarBatch(0, 4)}), dataset.Options{})
	testkit.Equal(t, test.Labels, []int{0, 4})
}

func FuzzCIFAR(f *testing.F) {
	f.Add(cifarBatch(1))
	f.Fuzz(func(t *testing.T, batch string) {
		folder := readtest.Folder(t, map[string]string{"test_batch.bin": batch})
		if set, _, err := dataset.NumericSchema([]int{3, 32, 32}, nil, 1).Read(folder, dataset.Options{}); err == nil {
			testkit.Equal(t, set.X.Size(), len(set.Targets.Float64s())*3*32*32)
		}
	})
}
