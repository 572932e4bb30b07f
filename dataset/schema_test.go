package dataset_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

// storedSchema is how model files hold a schema. It must load for good.
const storedSchema = `{"row_shape":[3],"columns":[{"name":"id","kind":"ignored"},{"name":"size","kind":"number","fill":2},` +
	`{"name":"y","kind":"label"},{"name":"town","kind":"category","categories":["Bonn","Köln"]}],"named":true,"classes":["-1","+1"]}`

var storedOptions = dataset.Options{Label: []string{"y"}, Ignore: []string{"id"}}

func decodeSchema(t testing.TB, text string) *dataset.Schema {
	t.Helper()
	sc := new(dataset.Schema)
	if err := json.Unmarshal([]byte(text), sc); err != nil {
		t.Fatal(err)
	}
	return sc
}

func TestSchemaJSONIsStable(t *testing.T) {
	set, _ := readtest.Read(t, dataset.Read, "id,size,y,town\n1,1,+1,Köln\n2,3,-1,Bonn\n", storedOptions)
	text, err := json.Marshal(set.Schema)
	testkit.Equal(t, err, nil)
	added := strings.NewReplacer(`"fill":2`, `"fill":2,"range":{"low":1,"high":3},"decimal":"."`,
		`"Köln"]`, `"Köln"],"estimates":[{"mean":0.5,"bias":0.5},{"mean":0.5,"bias":0.5}]`)
	testkit.Equal(t, string(text), added.Replace(storedSchema))

	text, err = json.Marshal(decodeSchema(t, storedSchema))
	testkit.Equal(t, err, nil)
	testkit.Equal(t, string(text), storedSchema)
}

func TestSchemaRead(t *testing.T) {
	sc := decodeSchema(t, storedSchema)
	for name, test := range map[string]struct {
		content string
		x       []float32
		labels  []int
		warning string
	}{
		"as trained":      {"id,size,y,town\n1,5,1.0,Bonn\n", []float32{5, 1, 0}, []int{1}, ""},
		"by name":         {"Town,SIZE\nköln,5\n", []float32{5, 0, 1}, nil, ""},
		"extra column":    {"town,size,note\nBonn,5,x\n", []float32{5, 1, 0}, nil, `"note"`},
		"by position":     {"1,5,-1,Bonn\n", []float32{5, 1, 0}, []int{0}, ""},
		"without label":   {"1,5,Bonn\n", []float32{5, 1, 0}, nil, ""},
		"only features":   {"5,Bonn\n", []float32{5, 1, 0}, nil, ""},
		"last is missing": {"1,5,\n", []float32{5, 0, 0}, nil, "1 missing value"},
		"training mean":   {"size,town\n,Bonn\n100,Bonn\n", []float32{2, 1, 0, 100, 1, 0}, nil, "1 missing value"},
		"unseen category": {"size,town\n5,Ulm\n", []float32{5, 0, 0}, nil, `"Ulm"`},
		"unseen class":    {"size,town,y\n5,Bonn,7\n", []float32{5, 1, 0}, []int{2}, `cannot predict: "7"`},
		"blank labels":    {"size,town,y\n5,Bonn,?\n", []float32{5, 1, 0}, nil, ""},
		"some labels":     {"size,town,y\n5,Bonn,1\n6,Bonn,\n", []float32{5, 1, 0, 6, 1, 0}, nil, "data:3: the label is missing"},
		"empty row":       {"size,town\n,\n6,Bonn\n", []float32{6, 1, 0}, nil, "data:2: skipped 1 empty row"},
	} {
		t.Run(name, func(t *testing.T) {
			set, summary := readtest.Read(t, sc.Read, test.content, storedOptions)
			testkit.Equal(t, set.X.Float32s(), test.x)
			testkit.Equal(t, set.Labels, test.labels)
			readtest.Warns(t, summary, test.warning)
			testkit.Equal(t, sc, decodeSchema(t, storedSchema))
		})
	}
	for want, content := range map[string]string{
		`lacks 1 column that the model needs: "town"`: "id,size\n1,2\n",
		"takes 3, or 4 with the label":                "1,2,3,4,5\n",
		"in training it held numbers":                 "size,town\nbig,Bonn\n",
		"too large for float32":                       "size,town\n1e60,Bonn\n",
		"trained on a table":                          readtest.IDX("abc", 1, 1, 3),
	} {
		_, _, err := sc.Read(readtest.File(t, content), dataset.Options{})
		testkit.Fails(t, err, want)
	}
	for want, opts := range map[string]dataset.Options{"cannot change": {Ignore: []string{"size"}}, "trained to classify": {Task: dataset.Regress}} {
		_, _, err := sc.Read(readtest.File(t, "5,Bonn\n"), opts)
		testkit.Fails(t, err, want)
	}
}

func TestSingleFeatureWithDecimalCommas(t *testing.T) {
	train, _ := readtest.Read(t, dataset.Read, "x;y\n1,5;0,25\n2,5;0,5\n3;1\n", dataset.Options{})
	set, _ := readtest.Read(t, train.Schema.Read, "x\n1,5\n2,5\n", dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{1.5, 2.5})
}

func TestNumericSchema(t *testing.T) {
	sc := dataset.NumericSchema([]int{1, 1, 2}, []string{"0", "1"}, 0)
	for content, opts := range map[string]dataset.Options{"3,4,1\n": {}, "a,b,c\n3,4,1.0\n": {}, "1 1:3 2:4\n": {}, "1,9,3,4\n": {Label: []string{"1"}, Ignore: []string{"2"}}} {
		set, _ := readtest.Read(t, sc.Read, content, opts)
		testkit.Equal(t, []int(set.X.Shape()), []int{1, 1, 1, 2})
		testkit.Equal(t, set.X.Float32s(), []float32{3, 4})
		testkit.Equal(t, set.Labels, []int{1})
	}
	_, _, err := sc.Read(readtest.File(t, "3,?\n"), dataset.Options{})
	testkit.Fails(t, err, "no value to put there")

	sc = dataset.NumericSchema([]int{1}, nil, 2)
	set, _ := readtest.Read(t, sc.Read, "1,2,3\n", dataset.Options{})
	testkit.Equal(t, set.Targets.Float64s(), []float64{2, 3})
	testkit.Equal(t, sc.LabelNames(), []string{"target1", "target2"})
}

func TestSchemaValidate(t *testing.T) {
	const start = `{"row_shape":[1],"targets":1,"columns":[{"name":"y","kind":"label"},`
	for want, text := range map[string]string{
		"0 axes":                `{}`,
		"from 1 to":             `{"row_shape":[65536,65536,65536],"targets":1}`,
		"classes or targets":    `{"row_shape":[1]}`,
		"-1 targets":            `{"row_shape":[1],"targets":-1}`,
		"first index":           `{"row_shape":[1],"targets":1,"first_index":-5}`,
		"make 0 features":       `{"row_shape":[1],"targets":1,"named":true}`,
		`kind "wave"`:           start + `{"name":"a","kind":"wave"}]}`,
		"has 0 categories":      start + `{"name":"a","kind":"category"}]}`,
		"unit not negative":     start + `{"name":"a","kind":"number","unit":-1}]}`,
		"run upwards":           start + `{"name":"a","kind":"number","range":{"low":2,"high":1}}]}`,
		"decimal mark":          start + `{"name":"a","kind":"number","decimal":";"}]}`,
		"date order":            start + `{"name":"a","kind":"time","date_order":"ydm"}]}`,
		"divisor":               `{"row_shape":[1],"targets":1,"pixel_divisor":-1}`,
		"one for each column":   `{"row_shape":[1],"targets":1,"indices":[1,2]}`,
		"two columns are named": start + `{"name":"y","kind":"number"}]}`,
		"2 label columns":       start + `{"name":"a","kind":"number"},{"name":"z","kind":"label"}]}`,
	} {
		testkit.Fails(t, decodeSchema(t, text).Validate(), want)
	}
	_, _, err := (*dataset.Schema)(nil).Read("data", dataset.Options{})
	testkit.Fails(t, err, "nil")
}
