package dataset

import "testing"

func TestAMarkForTheFeaturesSparesTheLabel(t *testing.T) {
	for name, test := range map[string]struct {
		content string
		marks   []string
		classes []string
		rows    int
	}{
		"two classes":        {"a,y\n0,1\n4,0\n6,1\n", []string{"0"}, []string{"0", "1"}, 3},
		"signs":              {"a,y\n-1,1\n4,-1\n6,1\n", []string{"-1"}, []string{"-1", "1"}, 3},
		"three classes":      {"a,y\n0,1\n4,0\n6,2\n", []string{"0"}, []string{"0", "1", "2"}, 3},
		"one mark of two":    {"a,y\n0,1\n4,0\n6,1\n5,-9\n", []string{"0", "-9"}, []string{"0", "1"}, 3},
		"meant for labels":   {"a,y\n3,1\n4,0\n6,2\n", []string{"0"}, []string{"1", "2"}, 2},
		"outside the series": {"a,y\n-9,1\n4,0\n6,-9\n", []string{"-9"}, []string{"0", "1"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			opts := Options{Missing: test.marks, Labelled: true}
			sc := stored(t, test.content, opts)
			equal(t, sc.Classes, test.classes)
			set, _ := mustRead(t, sc.Read, test.content, opts)
			equal(t, len(set.Labels), test.rows)
			equal(t, sc.Columns[0].Range.Low > 0, true)
		})
	}
}

func TestLabelledLeavesOutTheOtherRows(t *testing.T) {
	sc := stored(t, "a,y\n1,x\n9,z\n", Options{})
	set, summary := mustRead(t, sc.Read, "a,y\n2,z\n3,\n4,x\n", Options{Labelled: true})
	equal(t, set.X.Float32s(), []float32{2, 4})
	equal(t, set.Labels, []int{1, 0})
	wantWarning(t, summary, "data:3: left out 1 row with no label")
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
		"one-hot array":     {npyFile("|u1", "False", "3, 2", "\x00\x01\x01\x00\x00\x01"), nil, []string{"0", "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			opts := Options{LabelFile: writeFile(t, test.content), Label: test.label, Ignore: []string{"id"}}
			sc := stored(t, data, opts)
			equal(t, sc.Classes, test.classes)
			for _, opts.Label = range [][]string{test.label, nil} {
				set, _ := mustRead(t, sc.Read, data, opts)
				equal(t, set.X.Float32s(), []float32{1.5, 2.5, 3.5})
				equal(t, set.Labels, []int{1, 0, 1})
			}
		})
	}
	_, _, err := Read(writeFile(t, data), Options{LabelFile: writeFile(t, ",y\n3,0\n7,1\n9,1\n")})
	wantError(t, err, "in another order")
	_, _, err = Read(writeFile(t, data), Options{LabelFile: writeFile(t, "y\n0\n1\n")})
	wantError(t, err, "has 2 labels")

	set, _ := mustRead(t, Read, data, Options{LabelFile: writeFile(t, "0,1\n1,0\n0,1\n"), Task: Regress})
	equal(t, set.Schema.Targets, 2)
	set, summary := mustRead(t, Read, data, Options{LabelFile: writeFile(t, "1,1\n1,0\n0,1\n")})
	equal(t, set.Schema.Targets, 2)
	wantWarning(t, summary, "targets and not classes")
}
