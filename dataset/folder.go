package dataset

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

var (
	idxName   = regexp.MustCompile(`(?i)^(?:\w[\w-]*[-_])?(train|t10k|test)[-_](images|labels)[-_.]idx\d[-_.]\w+$`)
	cifarName = regexp.MustCompile(`(?i)^(?:data_batch_\d+|(test)_batch)\.bin$`)
)

// part lists the files of a folder's training or test data.
type part struct{ images, labels, batches []string }

func (p part) exists() bool { return len(p.images)+len(p.batches) > 0 }

// HasTestPart reports whether path is a folder of IDX or CIFAR-10 files with its own test part,
// which [Schema.Read] then reads.
func HasTestPart(path string) bool {
	_, test, err := listParts(path)
	return err == nil && test.exists()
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

func (r *reader) loadFolder() (*table, error) {
	const holds = "a folder of images"
	if err := r.opts.refuse(r.path, holds, flagLabelFile); err != nil {
		return nil, err
	}
	if err := r.opts.refuseTextFlags(r.path, holds); err != nil {
		return nil, err
	}
	files, test, err := listParts(r.path)
	if err != nil {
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

func (r *reader) loadPart(files part) (*table, error) {
	switch {
	case !files.exists():
		return nil, errors.Errorf("%s: the folder has no training images, such as train-images-idx3-ubyte or data_batch_1.bin, gzipped or not: to read a table, name its file", r.path)
	case len(files.images) == 0:
		return r.loadCIFAR(files.batches)
	case len(files.images) > 1 || len(files.labels) > 1 || len(files.batches) > 0:
		return nil, errors.Errorf("%s: the folder has more than one data set (%s): give each its own folder",
			r.path, list(slices.Concat(files.images, files.labels, files.batches)))
	case len(files.labels) == 0 && r.fitted == nil:
		return nil, errors.Errorf("%s: the folder has no labels for its images, such as train-labels-idx1-ubyte", r.path)
	}
	content, err := readFile(files.images[0])
	if err != nil {
		return nil, err
	}
	imageReader := &reader{path: files.images[0]}
	t, err := imageReader.arrayTable("IDX", content, parseIDX)
	if err != nil || len(files.labels) == 0 {
		return t, err
	}
	t.coded = true
	return t, r.attachLabels(t, files.labels[0])
}
