package format

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/format/picture"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
)

// An image set is a folder of IDX or CIFAR-10 files, whose names say which split they belong to.
var (
	idxName   = regexp.MustCompile(`(?i)^(?:\w[\w-]*[-_])?(train|t10k|test)[-_](images|labels)[-_.]idx\d[-_.]\w+$`)
	cifarName = regexp.MustCompile(`(?i)^(?:data_batch_\d+|(test)_batch)\.bin$`)
)

// A split lists an image set's training files, or its test files.
type split struct{ images, labels, batches []string }

func (s split) exists() bool { return len(s.images)+len(s.batches) > 0 }

// HasTestSplit reports whether path is a folder of images with a labelled test split.
func HasTestSplit(path string) bool {
	train, test := listSplits(path)
	return test.exists() || !train.exists() && picture.HasTestSplit(path)
}

func listSplits(folder string) (train, test split) {
	entries, _ := os.ReadDir(folder) // the next format reports a folder that cannot be read
	seen := map[string]bool{}
	for _, entry := range entries {
		// Entries are sorted, so an unpacked file comes before its archive, and is the one kept.
		name, path := strings.TrimSuffix(entry.Name(), ".gz"), filepath.Join(folder, entry.Name())
		key := strings.NewReplacer(".", "-", "_", "-").Replace(name)
		if entry.IsDir() || seen[key] {
			continue
		}
		seen[key] = true
		into, idx, cifar := &train, idxName.FindStringSubmatch(name), cifarName.FindStringSubmatch(name)
		if idx != nil && !strings.EqualFold(idx[1], "train") || cifar != nil && cifar[1] != "" {
			into = &test
		}
		switch {
		case cifar != nil:
			into.batches = append(into.batches, path)
		case idx != nil && strings.EqualFold(idx[2], "images"):
			into.images = append(into.images, path)
		case idx != nil:
			into.labels = append(into.labels, path)
		}
	}
	return train, test
}

func isImageSet(in *Input) bool {
	if !isFolder(in) {
		return false
	}
	train, test := listSplits(in.Path)
	return train.exists() || test.exists()
}

// readImageSet reads the training split for training, and otherwise the test split if there is one.
func readImageSet(in *Input) error {
	if err := in.Refuse("a folder of images", append(option.ForText, option.LabelFile)...); err != nil {
		return err
	}
	files, test := listSplits(in.Path)
	name := "training part"
	if in.Later && test.exists() {
		files, name = test, "test part"
	} else if n := len(files.batches); n > 0 && n < cifarTrainBatches {
		in.Warn("%s: the folder has %d of CIFAR-10's %d training batches", in.Path, n, cifarTrainBatches)
	}
	t, err := files.frame(in)
	if err != nil {
		return err
	}
	t.Format, t.Classes, t.Indexed = t.Format+", "+name, true, true
	return in.Yield(t)
}

func (s split) frame(in *Input) (*frame.Frame, error) {
	switch {
	case !s.exists():
		return nil, picture.NoImagesError(in.Request)
	case len(s.images) == 0:
		return cifarFrame(in, s.batches)
	case len(s.images) > 1 || len(s.labels) > 1 || len(s.batches) > 0:
		return nil, errors.Errorf("%s: the folder has more than one data set (%s): give each its own folder",
			in.Path, phrase.List(slices.Concat(s.images, s.labels, s.batches)))
	case len(s.labels) == 0 && !in.Later:
		return nil, errors.Errorf("%s: the folder has no labels for its images, such as train-labels-idx1-ubyte", in.Path)
	}
	var t *frame.Frame
	req := &frame.Request{Path: s.images[0], Later: in.Later, Bytes: in.Bytes, Memory: in.Memory}
	err := open(req, func(images *Input) (err error) {
		t, err = arrayFrame(images, parseIDX)
		return err
	})
	if err == nil {
		t.Format, t.LabelFile = "IDX", cmp.Or(s.labels...)
	}
	return t, err
}
