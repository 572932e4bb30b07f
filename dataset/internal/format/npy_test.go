package format_test

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
)

// asVersion3 widens the header's length to four bytes.
func asVersion3(file string) string {
	return "\x93NUMPY\x03\x00" + file[8:10] + "\x00\x00" + file[10:]
}

func TestNPY(t *testing.T) {
	little, big := binary.LittleEndian, binary.BigEndian
	for _, content := range []string{
		readtest.NPY("<f8", "False", "2, 3", readtest.Binary[float64](little, 1, -2, 0, 3, 4, 1)),
		readtest.NPY(">f4", "True", "2, 3", readtest.Binary[float32](big, 1, 3, -2, 4, 0, 1)),
		readtest.NPY("<f2", "False", "2, 3", readtest.Binary[uint16](little, 0x3c00, 0xc000, 0, 0x4200, 0x4400, 0x3c00)),
		asVersion3(readtest.NPY("<f4", "False", "2, 3", readtest.Binary[float32](little, 1, -2, 0, 3, 4, 1))),
		readtest.NPY("|i1", "False", "2, 3", readtest.Binary[int8](big, 1, -2, 0, 3, 4, 1)),
		readtest.Gzip(readtest.NPY("<i8", "False", "2, 3", readtest.Binary[int64](little, 1, -2, 0, 3, 4, 1))),
	} {
		set, _ := readtest.Read(t, dataset.Read, content, dataset.Options{})
		testkit.Equal(t, set.X.Float32s(), []float32{1, -2, 3, 4})
		testkit.Equal(t, set.Labels, []int{0, 1})
	}
	features := readtest.NPY("<f8", "False", "2, 2", readtest.Binary(little, 1, math.NaN(), 3, 4))
	for _, labels := range []string{readtest.NPY("<U2", "False", "2,", readtest.Binary(little, 'é', 0, 'a', 'b')), "é\nab\n", "pet\né\nab\n"} {
		set, _ := readtest.Read(t, dataset.Read, features, dataset.Options{LabelFile: readtest.File(t, labels)})
		testkit.Equal(t, set.X.Float32s(), []float32{1, 0, 3, 4})
		testkit.Equal(t, dense.Pick(set.Classes, set.Labels), []string{"é", "ab"})
	}
	_, _, err := dataset.Read(readtest.File(t, features), dataset.Options{LabelFile: readtest.File(t, "1\n2\n1\n")})
	testkit.Fails(t, err, "has 3 labels")
}

func TestChannelsLastImages(t *testing.T) {
	content := readtest.NPY("|u1", "False", "2, 5, 1, 2", strings.Repeat("\x00\xff", 10))
	set, _ := readtest.Read(t, dataset.Read, content, dataset.Options{LabelFile: readtest.File(t, "0\n1\n")})
	testkit.Equal(t, set.Schema.RowShape, []int{2, 5, 1})
	testkit.Equal(t, set.X.Float32s()[:10], []float32{0, 0, 0, 0, 0, 1, 1, 1, 1, 1})
}
