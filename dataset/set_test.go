package dataset_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

func counting(shape ...int) *tensor.Dense {
	values := make([]float64, dense.Size(shape))
	for i := range values {
		values[i] = float64(i)
	}
	return dense.Of(values, shape...)
}

func TestValidate(t *testing.T) {
	x, labels := counting(2, 2), []int{0, 1}
	for want, set := range map[string]*dataset.Set{
		"set is nil":                   nil,
		"X is nil":                     {},
		"X has shape ()":               {X: new(tensor.Dense)},
		"X has shape (2, 1, 1, 1, 2)":  {X: counting(2, 1, 1, 1, 2)},
		"X is empty":                   {X: tensor.New(tensor.WithShape(0, 2), tensor.Of(tensor.Float32))},
		"X holds int":                  {X: tensor.New(tensor.WithShape(2, 1), tensor.WithBacking([]int{1, 2}))},
		"NaN in row 1, column 0":       {X: dense.Of([]float64{0, 0, math.NaN(), 0}, 2, 2), Labels: labels},
		"Targets holds +Inf in row 1":  {X: x, Targets: dense.Of([]float32{0, float32(math.Inf(1))}, 2)},
		"neither":                      {X: x},
		"both":                         {X: x, Labels: labels, Targets: counting(2)},
		"Labels has 1":                 {X: x, Labels: []int{0}},
		"Targets has 3":                {X: x, Targets: counting(3)},
		"Targets has shape":            {X: x, Targets: counting(2, 1, 1)},
		"do not apply":                 {X: x, Targets: counting(2), Classes: []string{"a"}},
		"label -1":                     {X: x, Labels: []int{1, -1}},
		"Classes has only 2":           {X: x, Labels: []int{0, 2}, Classes: []string{"a", "b"}},
		`two classes are named "a"`:    {X: x, Labels: labels, Classes: []string{"a", "a"}},
		"limit is 10000 classes":       {X: x, Labels: []int{0, math.MaxInt}},
		`every row has class "1", but`: {X: x, Labels: []int{1, 1}},
	} {
		testkit.Fails(t, set.Validate(), want)
	}
	for _, set := range []*dataset.Set{{X: x, Labels: labels}, {X: counting(2, 1, 3, 3), Targets: counting(2)}, {X: counting(1, 1), Targets: counting(1, 1)}} {
		testkit.Equal(t, set.Validate(), nil)
	}
}

func TestSelectCopesWithAnyLayout(t *testing.T) {
	transposed := counting(2, 3)
	testkit.Equal(t, transposed.T(), nil)
	view, err := counting(4, 4).Slice(tensor.S(1, 4), tensor.S(1, 3))
	testkit.Equal(t, err, nil)
	columnMajor := tensor.New(tensor.WithShape(3, 2), tensor.AsFortran([]float64{0, 1, 2, 3, 4, 5}))
	lastColumn, err := counting(3, 4).Slice(nil, tensor.S(3))
	testkit.Equal(t, err, nil)
	for _, test := range []struct {
		x    *tensor.Dense
		want []float64
	}{
		{counting(3, 2), []float64{4, 5, 0, 1}},
		{counting(3, 1), []float64{2, 0}},
		{counting(3, 1, 1, 2), []float64{4, 5, 0, 1}},
		{transposed, []float64{2, 5, 0, 3}},
		{view.(*tensor.Dense), []float64{13, 14, 5, 6}},
		{columnMajor, []float64{4, 5, 0, 1}},
	} {
		set := &dataset.Set{X: test.x, Targets: lastColumn.(*tensor.Dense)}
		testkit.Equal(t, set.Validate(), nil)
		subset := set.Select([]int{2, 0})
		testkit.Equal(t, subset.X.Float64s(), test.want)
		testkit.Equal(t, subset.X.Shape()[1:], test.x.Shape()[1:])
		testkit.Equal(t, subset.Targets.Float64s(), []float64{11, 3})
	}
}

func TestSelectKeepsEveryClass(t *testing.T) {
	set := &dataset.Set{X: counting(3, 1), Labels: []int{0, 1, 2}}
	testkit.Equal(t, set.Select([]int{1}).ClassNames(), []string{"0", "1", "2"})
	testkit.Equal(t, set.Select([]int{1}).X.Float64s(), []float64{1})
	testkit.Equal(t, set.Select(nil).Len(), 0)
}

func unbalanced() *dataset.Set {
	labels := slices.Concat(slices.Repeat([]int{0}, 60), slices.Repeat([]int{1}, 30), slices.Repeat([]int{2}, 10), []int{3})
	return &dataset.Set{X: counting(len(labels), 1), Labels: labels}
}

func classSizes(set *dataset.Set, rows []int) (sizes [4]int) {
	for _, row := range rows {
		sizes[set.Labels[row]]++
	}
	return sizes
}

func wantPartition(t *testing.T, rows int, parts ...[]int) {
	t.Helper()
	all := slices.Sorted(slices.Values(slices.Concat(parts...)))
	testkit.Equal(t, all, dense.Indices(rows))
}

func TestHoldout(t *testing.T) {
	set := unbalanced()
	train, validation := set.Holdout(20, 1)
	wantPartition(t, set.Len(), train, validation)
	testkit.Equal(t, classSizes(set, validation), [4]int{12, 6, 2, 0})
	_, again := set.Holdout(20, 1)
	_, other := set.Holdout(20, 2)
	testkit.Equal(t, again, validation)
	testkit.Equal(t, slices.Equal(other, validation), false)

	train, _ = set.Holdout(1000, 1)
	testkit.Equal(t, classSizes(set, train), [4]int{1, 1, 1, 1})
	train, _ = set.Holdout(0, 1)
	wantPartition(t, set.Len(), train)

	_, validation = (&dataset.Set{X: counting(100, 1), Targets: counting(100)}).Holdout(10, 1)
	for decile, row := range validation {
		testkit.Equal(t, row/10, decile)
	}
}

func TestFolds(t *testing.T) {
	set := unbalanced()
	folds, err := set.Folds(5, 1)
	testkit.Equal(t, err, nil)
	wantPartition(t, set.Len(), folds...)
	for _, fold := range folds {
		sizes := classSizes(set, fold)
		testkit.Equal(t, sizes[:3], []int{12, 6, 2})
	}
	folds, err = (&dataset.Set{X: counting(20, 1), Targets: counting(20, 2)}).Folds(4, 1)
	testkit.Equal(t, err, nil)
	for _, fold := range folds {
		for stretch, row := range fold {
			testkit.Equal(t, row/4, stretch)
		}
	}
	for _, k := range []int{1, set.Len() + 1} {
		_, err = set.Folds(k, 1)
		testkit.Fails(t, err, "cannot make")
	}
}
