package format_test

import (
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func idxFolder(t *testing.T) string {
	return readtest.Folder(t, map[string]string{
		"train-images-idx3-ubyte":    readtest.IDX("\x00\xff\x33\x00", 2, 1, 2),
		"train-images-idx3-ubyte.gz": "the unpacked file is preferred",
		"train-labels.idx1-ubyte":    readtest.IDX("\x07\x01", 2),
		"t10k-images-idx3-ubyte.gz":  readtest.Gzip(readtest.IDX("\xff\xff", 1, 1, 2)),
		"t10k-labels-idx1-ubyte.gz":  readtest.Gzip(readtest.IDX("\x01", 1)),
	})
}

func TestIDXFolder(t *testing.T) {
	folder := idxFolder(t)
	testkit.Equal(t, dataset.HasTestPart(folder), true)
	testkit.Equal(t, dataset.HasTestPart(readtest.File(t, "a,y\n1,x\n")), false)
	train, summary := readtest.ReadPath(t, dataset.Read, folder, dataset.Options{})
	testkit.Equal(t, train.X.Float32s(), []float32{0, 1, 0.2, 0})
	testkit.Equal(t, train.Labels, []int{1, 0})
	testkit.Equal(t, summary.String(), folder+` (IDX, training part): 2 rows, images of 1×1×2, label "label" with 2 classes: "1", "7"`)

	test, _ := readtest.ReadPath(t, train.Schema.Read, folder, dataset.Options{})
	testkit.Equal(t, test.X.Float32s(), []float32{1, 1})
	testkit.Equal(t, test.Labels, []int{0})

	flat, _ := readtest.ReadPath(t, dataset.NumericSchema([]int{2}, []string{"shirt", "shoe"}, 0).Read, folder, dataset.Options{})
	testkit.Equal(t, []int(flat.X.Shape()), []int{1, 2})
	testkit.Equal(t, flat.Labels, []int{1})

	_, _, err := dataset.NumericSchema([]int{1, 2, 1}, nil, 1).Read(folder, dataset.Options{})
	testkit.Fails(t, err, "the images are 1×1×2, but the model takes 1×2×1")
	_, _, err = train.Schema.Read(readtest.File(t, "0,255\n"), dataset.Options{})
	testkit.Fails(t, err, "pixels from 0 to 1")
}
