package format_test

import (
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestDamagedFilesAreRefusedCheaply(t *testing.T) {
	for want, content := range map[string]string{
		`data:2: the index of "2000000000:1" is above`: "1 1:1\n0 2000000000:1\n",
		`data:2: "2=1" is not of the form`:             "1 1:1\n0 2=1\n",
		"index 1 comes twice":                          "1 1:1 1:2\n",
		"may have only one":                            "1,2 1:1 2:1\n",
		"declares 1000000×1000000 values":              readtest.NPY("<f8", "False", "1000000, 1000000", "12345678"),
		"but more bytes follow":                        readtest.NPY("<f8", "False", "1,", "123456789"),
		"array is empty":                               readtest.NPY("<f8", "False", "0, 3", ""),
		"has 0 axes":                                   readtest.NPY("<f8", "False", "", "12345678"),
		`type "|O" is not supported`:                   readtest.NPY("|O", "False", "1,", "12345678"),
		".npy header is damaged":                       "\x93NUMPY\x02\x00\xff\xff\xff\xff{}",
		"header is damaged, or":                        "\x93NUMPY\x01\x00\x04\x00{   ",
		"declares 2000000000×2000000000×9":             readtest.IDX("x", 2e9, 2e9, 9),
		"IDX header is cut short":                      "\x00\x00\x08\x03\x00",
		"LabelFile":                                    readtest.IDX("ab", 2, 1, 1),
		"image 1 holds 65536":                          readtest.NPY("<i4", "False", "1, 1, 1", "\x00\x00\x01\x00"),
	} {
		path := readtest.File(t, content)
		testkit.AtMost(t, "the allocation", float64(testkit.Allocated(func() {
			_, _, err := dataset.Read(path, dataset.Options{})
			testkit.Fails(t, err, want)
		})), 64<<20)
	}
}

func TestOptionsThatDoNotApply(t *testing.T) {
	for want, test := range map[string]struct {
		path string
		opts dataset.Options
	}{
		"Header does not apply to the .npy":  {readtest.File(t, readtest.NPY("|u1", "False", "1,", "a")), dataset.Options{Header: "no"}},
		"Label does not apply to a LIBSVM":   {readtest.File(t, "1 1:1\n"), dataset.Options{Label: []string{"1"}}},
		"LabelFile does not apply to a file": {readtest.File(t, "1 1:1\n"), dataset.Options{LabelFile: "y"}},
		"Ignore does not apply to images":    {idxFolder(t), dataset.Options{Ignore: []string{"1"}}},
		"Skip does not apply to a folder":    {idxFolder(t), dataset.Options{Skip: 1}},
	} {
		_, _, err := dataset.Read(test.path, test.opts)
		testkit.Fails(t, err, want)
	}
}
