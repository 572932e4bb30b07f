package dataset_test

import (
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestLabelledLeavesOutTheOtherRows(t *testing.T) {
	sc := readtest.Schema(t, "a,y\n1,x\n9,z\n", dataset.Options{})
	set, summary := readtest.Read(t, sc.Read, "a,y\n2,z\n3,\n4,x\n", dataset.Options{Labelled: true})
	testkit.Equal(t, set.X.Float32s(), []float32{2, 4})
	testkit.Equal(t, set.Labels, []int{1, 0})
	readtest.Warns(t, summary, "data:3: left out 1 row with no label")
}

func TestLabelFiles(t *testing.T) {
	const data = ",id,a\n7,k,1.5\n3,l,2.5\n9,m,3.5\n"
	for name, test := range map[string]struct {
		content string
		label   []string
		classes []string
	}{
		"index":             {",sold\n7,1\n3,0\n9,1\n", nil, []string{"0", "1"}},
		"index, and told":   {",sold\n7,1\n3,0\n9,1\n", []string{"sold"}, []string{"0", "1"}},
		"key":               {"id,sold\nk,yes\nl,no\nm,yes\n", nil, []string{"no", "yes"}},
		"one of several":    {"price,sold\n2.5,1\n3.5,0\n1.5,1\n", []string{"2"}, []string{"0", "1"}},
		"Series":            {"0\n1\n0\n1\n", nil, []string{"0", "1"}},
		"Series with index": {",0\n7,1\n3,0\n9,1\n", nil, []string{"0", "1"}},
		"Series of words":   {",0\n7,yes\n3,no\n9,yes\n", nil, []string{"no", "yes"}},
		"one-hot":           {"0,1\n1,0\n0,1\n", nil, []string{"0", "1"}},
		"one-hot frame":     {"0,1\n0,1\n1,0\n0,1\n", nil, []string{"0", "1"}},
		"dummies":           {",cat,dog\n7,False,True\n3,True,False\n9,False,True\n", nil, []string{"cat", "dog"}},
		"one-hot array":     {readtest.NPY("|u1", "False", "3, 2", "\x00\x01\x01\x00\x00\x01"), nil, []string{"0", "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			opts := dataset.Options{LabelFile: readtest.File(t, test.content), Label: test.label, Ignore: []string{"id"}}
			sc := readtest.Schema(t, data, opts)
			testkit.Equal(t, sc.Classes, test.classes)
			for _, opts.Label = range [][]string{test.label, nil} {
				set, _ := readtest.Read(t, sc.Read, data, opts)
				testkit.Equal(t, set.X.Float32s(), []float32{1.5, 2.5, 3.5})
				testkit.Equal(t, set.Labels, []int{1, 0, 1})
			}
		})
	}
	_, _, err := dataset.Read(readtest.File(t, data), dataset.Options{LabelFile: readtest.File(t, ",y\n3,0\n7,1\n9,1\n")})
	testkit.Fails(t, err, "in another order")
	_, _, err = dataset.Read(readtest.File(t, data), dataset.Options{LabelFile: readtest.File(t, "y\n0\n1\n")})
	testkit.Fails(t, err, "has 2 labels")

	set, _ := readtest.Read(t, dataset.Read, data, dataset.Options{LabelFile: readtest.File(t, "0,1\n1,0\n0,1\n"), Task: dataset.Regress})
	testkit.Equal(t, set.Schema.Targets, 2)
	set, summary := readtest.Read(t, dataset.Read, data, dataset.Options{LabelFile: readtest.File(t, "1,1\n1,0\n0,1\n")})
	testkit.Equal(t, set.Schema.Targets, 2)
	readtest.Warns(t, summary, "targets and not classes")
}
