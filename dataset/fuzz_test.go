package dataset

import (
	"encoding/binary"
	"encoding/json"
	"testing"

	"github.com/mercer/mercer/internal/literal"
)

// checkContent wants an error, or a valid set that its own schema encodes again without a panic.
func checkContent(t *testing.T, content string) {
	r := &reader{path: "fuzz"}
	data, err := r.parseWhole([]byte(content))
	if err != nil || len(data.columns) > 1000 {
		return
	}
	set, err := r.fit(data)
	if err != nil {
		return
	}
	equal(t, set.Validate(), nil)
	equal(t, set.Schema.Validate(), nil)
	checkUnder(t, set.Schema, content)
}

func checkUnder(t *testing.T, sc *Schema, content string) {
	r := &reader{path: "fuzz", fitted: newTraining(sc), marks: literal.NewMissing(sc.Missing)}
	data, err := r.parseWhole([]byte(content))
	if err != nil {
		return
	}
	if set, err := r.apply(data); err == nil {
		equal(t, set.Len(), data.rows)
		equal(t, checkFloats("X", set.X), nil)
	}
}

func fuzzContent(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	released, images := decodeSchema(f, storedSchema), NumericSchema([]int{1, 1, 2}, nil, 1)
	f.Fuzz(func(t *testing.T, content string) {
		checkContent(t, content)
		checkUnder(t, released, content)
		checkUnder(t, images, content)
	})
}

func FuzzDelimited(f *testing.F) {
	fuzzContent(f, cleanTable, "T\n;a;y\n0;1,5;\"x\ny\"\n1;NA;z\nTotal;;\n", "# a b y\n2024-01-01 $1 0.5\n2024-01-02 ? 1\n", "size\ttown\n1\tBonn\n")
}

func FuzzLIBSVM(f *testing.F) { fuzzContent(f, "+1 1:0.5 3:2 # c\n-1 qid:1 2:nan\n", "0:1 1:2\n") }

func FuzzNPY(f *testing.F) {
	fuzzContent(f, npyFile("<f4", "True", "2, 2", encoded[float32](binary.LittleEndian, 1, 2, 0, 1)),
		npyFile("|S1", "False", "2, 2", "abcd"), npyFile("|u1", "False", "1, 1, 1, 2", "ab"))
}

func FuzzIDX(f *testing.F) { fuzzContent(f, idxFile("abcd", 2, 2), idxFile("abcd", 2, 1, 2)) }

func FuzzCIFAR(f *testing.F) {
	f.Add([]byte(cifarBatch(1)))
	f.Fuzz(func(t *testing.T, batch []byte) {
		if checkCIFAR(batch) == nil {
			rows := len(batch) / cifarRecord
			equal(t, len(cifarFrame("fuzz", [][]byte{batch}, rows).images.levels), rows*cifarPixels)
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add(storedSchema, "size,town,y\n1,Bonn,1\n")
	f.Add(`{"row_shape":[1],"targets":1,"first_index":0,"pixels":true}`, "1 0:1\n")
	f.Fuzz(func(t *testing.T, text, content string) {
		if sc := new(Schema); json.Unmarshal([]byte(text), sc) == nil && sc.Validate() == nil {
			equal(t, len(sc.LabelNames()), sc.labelCount())
			checkUnder(t, sc, content)
		}
	})
}
