package dataset

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
)

var (
	idxName   = regexp.MustCompile(`(?i)^(?:\w[\w-]*[-_])?(train|t10k|test)[-_](images|labels)[-_.]idx\d[-_.]\w+$`)
	cifarName = regexp.MustCompile(`(?i)^(?:data_batch_\d+|(test)_batch)\.bin$`)
)

// part lists the files of a folder's training or test data.
type part struct{ images, labels, batches []string }

func (p part) exists() bool { return len(p.images)+len(p.batches) > 0 }

// HasTestPart reports whether path is a folder of pictures, or of IDX or CIFAR-10 files, with its own test part,
// which [Schema.Read] then reads. Pictures count only if they are sorted into classes.
func HasTestPart(path string) bool {
	train, test, err := listParts(path)
	return err == nil && (test.exists() || !train.exists() && hasTestPictures(path))
}

func listParts(folder string) (train, test part, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return train, test, errors.WithStack(err)
	}
	seen := map[string]bool{}
	for _, entry := range entries {
		// Entries are sorted, so an unpacked file comes before its archive, and is the one kept.
		name, path := strings.TrimSuffix(entry.Name(), ".gz"), filepath.Join(folder, entry.Name())
		key := strings.NewReplacer(".", "-", "_", "-").Replace(name)
		if entry.IsDir() || seen[key] {
			continue
		}
		seen[key] = true
		into := &train
		if match := idxName.FindStringSubmatch(name); match != nil {
			if !strings.EqualFold(match[1], "train") {
				into = &test
			}
			if strings.EqualFold(match[2], "images") {
				into.images = append(into.images, path)
			} else {
				into.labels = append(into.labels, path)
			}
		} else if match := cifarName.FindStringSubmatch(name); match != nil {
			if match[1] != "" {
				into = &test
			}
			into.batches = append(into.batches, path)
		}
	}
	return train, test, nil
}

func (r *reader) loadFolder(use func(*frame) error) error {
	train, test, err := listParts(r.path)
	if err != nil {
		return err
	}
	if !train.exists() && !test.exists() {
		a, err := r.folderAlbum()
		if err != nil {
			return err
		}
		return r.loadAlbum(a, use)
	}
	t, err := r.loadEither(train, test)
	if err != nil {
		return err
	}
	return use(t)
}

// loadEither loads the part that this read is for.
func (r *reader) loadEither(files, test part) (*frame, error) {
	const holds = "a folder of images"
	if err := r.opts.refuse(r.path, holds, flagLabelFile); err != nil {
		return nil, err
	}
	if err := r.opts.refuseTextFlags(r.path, holds); err != nil {
		return nil, err
	}
	name := "training part"
	if r.fitted != nil && test.exists() {
		files, name = test, "test part"
	} else if n := len(files.batches); n > 0 && n < cifarTrainBatches {
		r.warn("%s: the folder has %d of CIFAR-10's %d training batches", r.path, n, cifarTrainBatches)
	}
	t, err := r.loadPart(files)
	if err != nil {
		return nil, err
	}
	t.format += ", " + name
	return t, nil
}

func (r *reader) errNoImages() error {
	if r.fitted != nil {
		return errors.Errorf("%s: the folder has no PNG or JPEG pictures, and no IDX or CIFAR-10 files: "+
			"to read a table, name its file", r.path)
	}
	return errors.Errorf("%s: the folder has no training images, such as subfolders of PNG or JPEG pictures, "+
		"train-images-idx3-ubyte or data_batch_1.bin: to read a table, name its file", r.path)
}

func (r *reader) loadPart(files part) (*frame, error) {
	switch {
	case !files.exists():
		return nil, r.errNoImages()
	case len(files.images) == 0:
		return r.loadCIFAR(files.batches)
	case len(files.images) > 1 || len(files.labels) > 1 || len(files.batches) > 0:
		return nil, errors.Errorf("%s: the folder has more than one data set (%s): give each its own folder",
			r.path, phrase.List(slices.Concat(files.images, files.labels, files.batches)))
	case len(files.labels) == 0 && r.fitted == nil:
		return nil, errors.Errorf("%s: the folder has no labels for its images, such as train-labels-idx1-ubyte",
			r.path)
	}
	content, err := readFile(files.images[0])
	if err != nil {
		return nil, err
	}
	imageReader := &reader{path: files.images[0]}
	t, err := imageReader.arrayFrame("IDX", content, parseIDX)
	if err != nil || len(files.labels) == 0 {
		return t, err
	}
	t.coded = true
	return t, r.attachLabels(t, files.labels[0])
}
