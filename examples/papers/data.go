package main

import (
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"gorgonia.org/tensor"
)

// A folder says where the data is.
type folder struct{ root, fashion string }

type loader func(*bench) (task, error)

// remembered loads a task only once for all the cells of a table.
func remembered(load loader) loader {
	var t task
	return func(b *bench) (_ task, err error) {
		if t.test == nil {
			t, err = load(b)
		}
		return t, err
	}
}

// firstImages keeps only so many training and validation rows, if the bench is reduced.
func firstImages(training, validation int, load loader) loader {
	return func(b *bench) (task, error) {
		t, err := load(b)
		if err == nil {
			t.train = t.train.Select(span(0, b.size("training images", t.train.Len(), training)))
			t.validation = t.validation.Select(span(0, b.size("validation images", t.validation.Len(), validation)))
		}
		return t, err
	}
}

// read returns a table or a folder of images, which must have the rows that the papers use.
func read(path string, rows int) (*dataset.Set, error) {
	data, _, err := dataset.Read(path, dataset.Options{
		Task: dataset.Classify, Group: dataset.None, Time: dataset.None, KeepCopies: true, // the papers split their rows at random
	})
	if err == nil && data.Len() < rows {
		err = errors.Errorf("%s has %d rows, but the paper uses %d", path, data.Len(), rows)
	}
	return data, err
}

func (f *folder) table(name string) string { return filepath.Join(f.root, "uci", name+".csv") }

// official returns data that comes with its own test rows.
func official(trainPath, testPath string, rows int) (t task, err error) {
	if t.train, err = read(trainPath, rows); err == nil {
		t.test, _, err = t.train.Schema.Read(testPath, dataset.Options{})
	}
	return t, err
}

// images validates on the last 5000 training rows, as Duan et al. do.
func images(path string, rows int) (task, error) {
	t, err := official(path, path, rows)
	if err != nil {
		return t, err
	}
	return task{train: t.train.Select(span(0, rows-5000)), validation: t.train.Select(span(rows-5000, rows)), test: t.test}, nil
}

func mnist(b *bench) (task, error)   { return images(filepath.Join(b.root, "mnist"), 60000) }
func fashion(b *bench) (task, error) { return images(b.fashion, 60000) }
func cifar(b *bench) (task, error)   { return images(filepath.Join(b.root, "cifar-10"), 50000) }

// heldOut is a table large enough to validate on one fold of five.
func heldOut(name string, rows int) loader {
	return func(b *bench) (task, error) {
		t, err := official(b.table(name+"-train"), b.table(name+"-test"), rows)
		if err == nil {
			_, fold := t.train.Holdout(rows/5, 0)
			t.folds = [][]int{fold}
		}
		return t, err
	}
}

// vowel is tested on new speakers, so it is validated on them too: its training rows are 8 speakers in turn.
func vowel(b *bench) (task, error) {
	const rows, folds = 528, 4
	t, err := official(b.table("vowel-train"), b.table("vowel-test"), rows)
	t.folds = slices.Collect(slices.Chunk(span(0, rows), rows/folds))
	return t, err
}

// segment has no official split. Zhang et al. name none, but most of their figures are multiples of 1/510.
func segment(b *bench) (t task, err error) {
	const rows, training = 2310, 1800
	data, err := read(b.table("segment"), rows)
	if err != nil {
		return t, err
	}
	t.train, t.test = data.Select(span(0, training)), data.Select(span(training, rows))
	if t.folds, err = t.train.Folds(5, 0); err == nil {
		t.folds = t.folds[:2]
	}
	return t, err
}

// A drawing fills a blank image, and returns its class.
type drawing func(image []float32, index int, rng *rand.Rand) int

// drawn returns a task of Larochelle et al.'s shape: images of 28×28, of which 50,000 are for testing.
func drawn(training, validation int, draw drawing) task {
	rng, index := rand.New(rand.NewPCG(2007, 0)), 0
	part := func(rows int) *dataset.Set {
		x, labels := make([]float32, rows*side*side), make([]int, rows)
		for i := range labels {
			labels[i] = draw(x[i*side*side:][:side*side], index, rng)
			index++
		}
		return &dataset.Set{X: tensor.New(tensor.WithShape(rows, 1, side, side), tensor.WithBacking(x)), Labels: labels}
	}
	return task{train: part(training), validation: part(validation), test: part(50000)}
}

func rectangles(*bench) (task, error) { return drawn(1000, 200, outline), nil }
func convex(*bench) (task, error)     { return drawn(6000, 2000, region), nil }

// rectanglesImage cuts its patches from CIFAR-10, since the photographs of the original are not to be had.
func rectanglesImage(b *bench) (task, error) {
	photos, err := cifar(b)
	if err != nil {
		return task{}, err
	}
	return drawn(10000, 2000, collage(photos.train.X.Float32s())), nil
}

// smallMNIST takes 62,000 of MNIST's images in their order, each turned at random on request.
func smallMNIST(turned bool) loader {
	return func(b *bench) (task, error) {
		t, err := mnist(b)
		if err != nil {
			return t, err
		}
		x := slices.Concat(t.train.X.Float32s(), t.validation.X.Float32s(), t.test.X.Float32s())
		labels := slices.Concat(t.train.Labels, t.validation.Labels, t.test.Labels)
		if len(x) < 62000*side*side {
			return t, errors.Errorf("MNIST has only %d images of 28×28", len(x)/(side*side))
		}
		return drawn(10000, 2000, func(image []float32, index int, rng *rand.Rand) int {
			if digit := x[index*side*side:][:side*side]; turned {
				turn(image, digit, rng.Float64())
			} else {
				copy(image, digit)
			}
			return labels[index]
		}), nil
	}
}
