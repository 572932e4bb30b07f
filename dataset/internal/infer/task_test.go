package infer_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestTaskIsDecidedFromTheLabel(t *testing.T) {
	for name, test := range map[string]struct {
		label   func(i int) string
		task    dataset.Task
		classes int
		warning string
	}{
		"text":           {label: func(i int) string { return []string{"+", "-"}[i%2] }, classes: 2},
		"few codes":      {label: func(i int) string { return strconv.Itoa(i % 5 * 10) }, classes: 5},
		"many codes":     {label: func(i int) string { return strconv.Itoa(i % 26) }, classes: 26, warning: "Task to regress"},
		"counts":         {label: func(i int) string { return strconv.Itoa(i * i) }, warning: "Task to classify"},
		"bell":           {label: func(i int) string { return strconv.Itoa(i%10/2 + i/20 + i%3) }, warning: "Task to classify"},
		"rating":         {label: func(i int) string { return strconv.Itoa(3 + i%10/4 + i/40) }, classes: 5, warning: "Task to regress"},
		"digits":         {label: func(i int) string { return strconv.Itoa(i % 10) }, classes: 10},
		"tens":           {label: func(i int) string { return strconv.Itoa(i % 11 * 10) }, warning: "Task to classify"},
		"fractions":      {label: func(i int) string { return fmt.Sprint(i%5, ".5") }},
		"told":           {label: func(i int) string { return strconv.Itoa(i % 5) }, task: dataset.Regress},
		"dash in codes":  {label: func(i int) string { return []string{"0", "1", "-"}[i%3] }, classes: 2, warning: "33 rows with no label"},
		"two spellings":  {label: func(i int) string { return []string{"0", "1", "1.0"}[i%3] }, classes: 2, warning: `"1.0" as "1"`},
		"lone class":     {label: func(i int) string { return []string{"a", "b", "c"}[max(i%2, 2-2*i)] }, classes: 3, warning: "only one row"},
		"full stop":      {label: func(i int) string { return []string{"no", "no."}[i%2] }, classes: 2, warning: "apart"},
		"differing case": {label: func(i int) string { return []string{"no", "yes", "Yes"}[i%3] }, classes: 2, warning: `read "Yes" as "yes"`},
	} {
		t.Run(name, func(t *testing.T) {
			content := readtest.Table("a,y", 100, func(i int) string { return fmt.Sprint(i%7, ",", test.label(i)) })
			set, summary := readtest.Read(t, dataset.Read, content, dataset.Options{Task: test.task})
			testkit.Equal(t, set.Validate(), nil)
			testkit.Equal(t, len(set.ClassNames()), test.classes)
			readtest.Warns(t, summary, test.warning)
		})
	}
}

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
			opts := dataset.Options{Missing: test.marks, Labelled: true}
			sc := readtest.Schema(t, test.content, opts)
			testkit.Equal(t, sc.Classes, test.classes)
			set, _ := readtest.Read(t, sc.Read, test.content, opts)
			testkit.Equal(t, len(set.Labels), test.rows)
			testkit.Equal(t, sc.Columns[0].Range.Low > 0, true)
		})
	}
}
