package dataset

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"
)

func TestLIBSVM(t *testing.T) {
	train, _ := mustRead(t, Read, "# made by hand\n-1\n+1 1:0.5 3:2 # note\n\n-1 qid:4 3:-1 2:7\n", Options{})
	equal(t, train.X.Float32s(), []float32{0, 0, 0, 0.5, 0, 2, 0, 7, -1})
	equal(t, train.Classes, []string{"-1", "+1"})
	equal(t, train.Labels, []int{0, 1, 0})

	set, summary := mustRead(t, train.Schema.Read, "1 2:4 9:1\n", Options{})
	equal(t, set.X.Float32s(), []float32{0, 4, 0})
	equal(t, set.Labels, []int{1})
	wantWarning(t, summary, "above 3")

	fromZero, _ := mustRead(t, Read, "1 0:1 1:2\n2 2:3\n", Options{})
	set, _ = mustRead(t, fromZero.Schema.Read, "1:5\n", Options{})
	equal(t, set.X.Float32s(), []float32{0, 5, 0})
	equal(t, set.Labels, nil)
}

// asVersion3 widens the header's length to four bytes.
func asVersion3(file string) string {
	return npyMagic + "\x03\x00" + file[8:10] + "\x00\x00" + file[10:]
}

func TestNPY(t *testing.T) {
	little, big := binary.LittleEndian, binary.BigEndian
	for _, content := range []string{
		npyFile("<f8", "False", "2, 3", encoded[float64](little, 1, -2, 0, 3, 4, 1)),
		npyFile(">f4", "True", "2, 3", encoded[float32](big, 1, 3, -2, 4, 0, 1)),
		npyFile("<f2", "False", "2, 3", encoded[uint16](little, 0x3c00, 0xc000, 0, 0x4200, 0x4400, 0x3c00)),
		asVersion3(npyFile("<f4", "False", "2, 3", encoded[float32](little, 1, -2, 0, 3, 4, 1))),
		npyFile("|i1", "False", "2, 3", encoded[int8](big, 1, -2, 0, 3, 4, 1)),
		gzipped(npyFile("<i8", "False", "2, 3", encoded[int64](little, 1, -2, 0, 3, 4, 1))),
	} {
		set, _ := mustRead(t, Read, content, Options{})
		equal(t, set.X.Float32s(), []float32{1, -2, 3, 4})
		equal(t, set.Labels, []int{0, 1})
	}
	features := npyFile("<f8", "False", "2, 2", encoded(little, 1, math.NaN(), 3, 4))
	for _, labels := range []string{npyFile("<U2", "False", "2,", encoded(little, 'é', 0, 'a', 'b')), "é\nab\n", "pet\né\nab\n"} {
		set, _ := mustRead(t, Read, features, Options{LabelFile: writeFile(t, labels)})
		equal(t, set.X.Float32s(), []float32{1, 4, 3, 4})
		equal(t, pick(set.Classes, set.Labels), []string{"é", "ab"})
	}
	_, _, err := Read(writeFile(t, features), Options{LabelFile: writeFile(t, "1\n2\n1\n")})
	wantError(t, err, "has 3 labels")
}

func TestChannelsLastImages(t *testing.T) {
	content := npyFile("|u1", "False", "2, 5, 1, 2", strings.Repeat("\x00\xff", 10))
	set, _ := mustRead(t, Read, content, Options{LabelFile: writeFile(t, "0\n1\n")})
	equal(t, set.Schema.RowShape, []int{2, 5, 1})
	equal(t, set.X.Float32s()[:10], []float32{0, 0, 0, 0, 0, 1, 1, 1, 1, 1})
}

func TestDamagedFilesAreRefusedCheaply(t *testing.T) {
	for want, content := range map[string]string{
		`data:2: the index of "2000000000:1" is above`: "1 1:1\n0 2000000000:1\n",
		"20000 rows of 100000 features":                strings.Repeat("1 100000:1\n", 20000),
		`data:2: "2=1" is not of the form`:             "1 1:1\n0 2=1\n",
		"index 1 comes twice":                          "1 1:1 1:2\n",
		"may have only one":                            "1,2 1:1 2:1\n",
		"declares 1000000×1000000 values":              npyFile("<f8", "False", "1000000, 1000000", "12345678"),
		"but 9 bytes follow":                           npyFile("<f8", "False", "1,", "123456789"),
		"array is empty":                               npyFile("<f8", "False", "0, 3", ""),
		"has 0 axes":                                   npyFile("<f8", "False", "", "12345678"),
		`type "|O" is not supported`:                   npyFile("|O", "False", "1,", "12345678"),
		".npy header is damaged":                       npyMagic + "\x02\x00\xff\xff\xff\xff{}",
		"header is damaged, or":                        npyMagic + "\x01\x00\x04\x00{   ",
		"declares 2000000000×2000000000×9":             idxFile("x", 2e9, 2e9, 9),
		"IDX header is cut short":                      "\x00\x00\x08\x03\x00",
		"--label-file":                                 idxFile("ab", 2, 1, 1),
		"image 1 holds 65536":                          npyFile("<i4", "False", "1, 1, 1", "\x00\x00\x01\x00"),
	} {
		path := writeFile(t, content)
		allocatesAtMost(t, 64<<20, func() {
			_, _, err := Read(path, Options{})
			wantError(t, err, want)
		})
	}
}

func TestOptionsThatDoNotApply(t *testing.T) {
	for want, test := range map[string]struct {
		path string
		opts Options
	}{
		"--header does not apply to the .npy":   {writeFile(t, npyFile("|u1", "False", "1,", "a")), Options{Header: "no"}},
		"--label does not apply to a LIBSVM":    {writeFile(t, "1 1:1\n"), Options{Label: []string{"1"}}},
		"--label-file does not apply to a file": {writeFile(t, "1 1:1\n"), Options{LabelFile: "y"}},
		"--ignore does not apply to images":     {idxFolder(t), Options{Ignore: []string{"1"}}},
		"--skip does not apply to a folder":     {idxFolder(t), Options{Skip: 1}},
	} {
		_, _, err := Read(test.path, test.opts)
		wantError(t, err, want)
	}
}

func idxFolder(t *testing.T) string {
	return writeFolder(t, map[string]string{
		"train-images-idx3-ubyte":    idxFile("\x00\xff\x33\x00", 2, 1, 2),
		"train-images-idx3-ubyte.gz": "the unpacked file is preferred",
		"train-labels.idx1-ubyte":    idxFile("\x07\x01", 2),
		"t10k-images-idx3-ubyte.gz":  gzipped(idxFile("\xff\xff", 1, 1, 2)),
		"t10k-labels-idx1-ubyte.gz":  gzipped(idxFile("\x01", 1)),
	})
}

func TestIDXFolder(t *testing.T) {
	folder := idxFolder(t)
	equal(t, HasTestPart(folder), true)
	equal(t, HasTestPart(writeFile(t, cleanTable)), false)
	train, summary := mustReadPath(t, Read, folder, Options{})
	equal(t, train.X.Float32s(), []float32{0, 1, 0.2, 0})
	equal(t, train.Labels, []int{1, 0})
	equal(t, summary.String(), folder+` (IDX, training part): 2 rows, images of 1×1×2, label "label" with 2 classes: "1", "7"`)

	test, _ := mustReadPath(t, train.Schema.Read, folder, Options{})
	equal(t, test.X.Float32s(), []float32{1, 1})
	equal(t, test.Labels, []int{0})

	flat, _ := mustReadPath(t, NumericSchema([]int{2}, []string{"shirt", "shoe"}, 0).Read, folder, Options{})
	equal(t, []int(flat.X.Shape()), []int{1, 2})
	equal(t, flat.Labels, []int{1})

	_, _, err := NumericSchema([]int{1, 2, 1}, nil, 1).Read(folder, Options{})
	wantError(t, err, "the images are 1×1×2, but the model takes 1×2×1")
	_, _, err = train.Schema.Read(writeFile(t, "0,255\n"), Options{})
	wantError(t, err, "pixels from 0 to 1")
}

func cifarBatch(labels ...byte) string {
	var batch strings.Builder
	for _, label := range labels {
		batch.WriteString(string(label) + strings.Repeat("\xff", 1024) + strings.Repeat("\x00", 2048))
	}
	return batch.String()
}

func TestCIFARFolder(t *testing.T) {
	folder := writeFolder(t, map[string]string{
		"data_batch_1.bin":    cifarBatch(3),
		"data_batch_2.bin.gz": gzipped(cifarBatch(9)),
		"batches.meta.txt":    "j\ni\nh\ng\nf\ne\nd\nc\nb\na\n\n",
	})
	equal(t, HasTestPart(folder), false)
	train, summary := mustReadPath(t, Read, folder, Options{})
	equal(t, []int(train.X.Shape()), []int{2, 3, 32, 32})
	equal(t, train.X.Float32s()[1023:1025], []float32{1, 0})
	equal(t, pick(train.Classes, train.Labels), []string{"g", "a"})
	wantWarning(t, summary, "2 of CIFAR-10's 5")

	test, _ := mustReadPath(t, train.Schema.Read, writeFolder(t, map[string]string{"test_batch.bin": cifarBatch(0, 4)}), Options{})
	equal(t, test.Labels, []int{0, 4})
}

func TestBadFolders(t *testing.T) {
	image := idxFile("ab", 2, 1, 1)
	for want, files := range map[string]map[string]string{
		"no training images":     {"data.csv": cleanTable},
		"no labels for":          {"train-images-idx3-ubyte": image},
		"not an IDX file":        {"train-images-idx3-ubyte": "<html>", "train-labels-idx1-ubyte": ""},
		"has 1 label":            {"train-images-idx3-ubyte": image, "train-labels-idx1-ubyte": idxFile("a", 1)},
		"more than one data set": {"a-train-images-idx3-ubyte": image, "b-train-images-idx3-ubyte": image},
		"not whole CIFAR-10":     {"data_batch_1.bin": cifarBatch(1)[1:]},
		"record 2 has label 10":  {"data_batch_1.bin": cifarBatch(1, 10)},
		"names 2 classes":        {"data_batch_1.bin": cifarBatch(1, 2), "batches.meta.txt": "a\nb\n"},
	} {
		_, _, err := Read(writeFolder(t, files), Options{})
		wantError(t, err, want)
	}
}
