package dataset_test

import (
	"encoding/binary"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func twoImages[T uint8 | uint16 | float32](descr string, dark, light T) string {
	return readtest.NPY(descr, "False", "2, 1, 1", readtest.Binary(binary.LittleEndian, dark, light))
}

func TestLaterPixelsTakeTrainingsScale(t *testing.T) {
	bytes, words := twoImages[uint8]("|u1", 51, 255), twoImages[uint16]("<u2", 13107, 65535)
	levels, unit := twoImages[float32]("<f4", 51, 255), twoImages[float32]("<f4", 0.2, 1)
	opts := dataset.Options{LabelFile: readtest.File(t, "0\n1\n")}
	for name, test := range map[string]struct {
		training, later, warning string
		want                     []float32
	}{
		"levels, then bytes":   {levels, bytes, "", []float32{51, 255}},
		"bytes, then levels":   {bytes, levels, "", []float32{0.2, 1}},
		"bytes, then unit":     {bytes, unit, "", []float32{0.2, 1}},
		"unit, then bytes":     {unit, bytes, "", []float32{0.2, 1}},
		"16 bits":              {words, words, "", []float32{0.2, 1}},
		"16 bits, then bytes":  {words, bytes, "", []float32{0.2, 1}},
		"16 bits, dark images": {words, twoImages[uint16]("<u2", 0, 255), "same scale", []float32{0, 255. / 65535}},
		"levels, then unit":    {levels, unit, "same scale", []float32{0.2, 1}},
		"centred, then bytes":  {twoImages[float32]("<f4", -1, 1), bytes, "same scale", []float32{51, 255}},
	} {
		t.Run(name, func(t *testing.T) {
			set, summary := readtest.Read(t, readtest.Schema(t, test.training, opts).Read, test.later, dataset.Options{})
			testkit.Equal(t, set.X.Float32s(), test.want)
			readtest.Warns(t, summary, test.warning)
		})
	}
	_, _, err := readtest.Schema(t, bytes, opts).Read(readtest.File(t, words), dataset.Options{})
	testkit.Fails(t, err, "scale them likewise")
	_, _, err = dataset.NumericSchema([]int{1, 1, 1}, nil, 1).Read(readtest.File(t, words), dataset.Options{})
	testkit.Fails(t, err, "16 bits")
}
