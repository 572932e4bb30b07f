package dataset_test

import (
	"encoding/binary"
	"encoding/json"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
)

// checkContent wants an error, or a valid set that its own schema encodes again without a panic.
func checkContent(t *testing.T, content string) {
	set, _, err := dataset.Decode("fuzz", strings.NewReader(content), dataset.Options{Memory: 64 << 20})
	if err != nil {
		return
	}
	testkit.Equal(t, set.Validate(), nil)
	testkit.Equal(t, set.Schema.Validate(), nil)
	checkUnder(t, set.Schema, content)
}

func checkUnder(t *testing.T, sc *dataset.Schema, content string) {
	if set, summary, err := sc.Decode("fuzz", strings.NewReader(content), dataset.Options{Memory: 64 << 20}); err == nil {
		testkit.Equal(t, set.Len(), summary.Rows)
		testkit.Equal(t, dense.FirstNonFinite(set.X), -1)
	}
}

func fuzzContent(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	released, images := decodeSchema(f, storedSchema), dataset.NumericSchema([]int{1, 1, 2}, nil, 1)
	f.Fuzz(func(t *testing.T, content string) {
		checkContent(t, content)
		checkUnder(t, released, content)
		checkUnder(t, images, content)
	})
}

func FuzzDelimited(f *testing.F) {
	fuzzContent(f, "size,town,kind\n1.5,Köln,tea\n-2.25,Bonn,café\n", "T\n;a;y\n0;1,5;\"x\ny\"\n1;NA;z\nTotal;;\n", "# a b y\n2024-01-01 $1 0.5\n2024-01-02 ? 1\n", "size\ttown\n1\tBonn\n")
}

func FuzzLIBSVM(f *testing.F) { fuzzContent(f, "+1 1:0.5 3:2 # c\n-1 qid:1 2:nan\n", "0:1 1:2\n") }

func FuzzNPY(f *testing.F) {
	fuzzContent(f, readtest.NPY("<f4", "True", "2, 2", readtest.Binary[float32](binary.LittleEndian, 1, 2, 0, 1)),
		readtest.NPY("|S1", "False", "2, 2", "abcd"), readtest.NPY("|u1", "False", "1, 1, 1, 2", "ab"))
}

func FuzzIDX(f *testing.F) { fuzzContent(f, readtest.IDX("abcd", 2, 2), readtest.IDX("abcd", 2, 1, 2)) }

func FuzzSchema(f *testing.F) {
	f.Add(storedSchema, "size,town,y\n1,Bonn,1\n")
	f.Add(`{"row_shape":[1],"targets":1,"first_index":0,"pixels":true}`, "1 0:1\n")
	f.Fuzz(func(t *testing.T, text, content string) {
		if sc := new(dataset.Schema); json.Unmarshal([]byte(text), sc) == nil && sc.Validate() == nil {
			testkit.Equal(t, len(sc.LabelNames()), max(1, sc.Targets))
			checkUnder(t, sc, content)
		}
	})
}
