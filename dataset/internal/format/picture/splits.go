package picture

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
)

// splitName matches a word as data sets have it in a folder's name: train, Training, seg_train, train_set.
func splitName(words string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(.*[-_ ])?(` + words + `)([-_ ]?(set|data|images))?$`)
}

var (
	trainName      = splitName("train|training")
	testName       = splitName("test|testing")
	validationName = splitName("val|valid|validation")
)

// splits are a folder's training, test and validation subfolders.
type splits struct {
	Train *folder   // the whole folder, if it is not divided
	Held  []*folder // those for testing, then those for validation; none if it is not divided
}

// findSplits looks through a folder that only wraps another, as unpacking leaves one,
// unless that one is a known class with no such class inside it.
func findSplits(top *folder, isClass func(name string) bool) splits {
	top = top.unwrap(isClass)
	top.transpose()
	trains := top.named(trainName)
	held := slices.Concat(top.named(testName), top.named(validationName))
	// Beside "bus" and "car", a "train" with no subfolders is a class.
	others := len(top.Folders) - 1 - len(held)
	if len(trains) != 1 || len(held) == 0 || others > 0 && len(trains[0].Folders) == 0 {
		return splits{Train: top}
	}
	for i := range held {
		held[i] = held[i].unwrap(isClass)
	}
	return splits{Train: trains[0].unwrap(isClass), Held: held}
}

// transpose turns cat/train and cat/test into train/cat and test/cat, if most classes are divided so. One that is not is for training.
func (f *folder) transpose() {
	hasHeld := func(class *folder) bool { return class.named(testName) != nil || class.named(validationName) != nil }
	hasTrain := func(class *folder) bool { return class.named(trainName) != nil }
	if len(f.Folders) < 2 || !slices.ContainsFunc(f.Folders, hasHeld) || 2*lists.Count(f.Folders, hasTrain) < len(f.Folders) {
		return
	}
	parts := lists.Map([]string{"train", "test", "val"}, func(name string) *folder { return &folder{Path: filepath.Join(f.Path, "*", name)} })
	for _, class := range f.Folders {
		for i, held := range [][]*folder{class.named(testName), class.named(validationName)} {
			if held != nil {
				parts[i+1].Folders = append(parts[i+1].Folders, &folder{Path: class.Path, Folders: held})
				class.Folders = slices.DeleteFunc(class.Folders, func(sub *folder) bool { return slices.Contains(held, sub) })
			}
		}
		parts[0].addFolder(class)
	}
	f.Folders = slices.DeleteFunc(parts, (*folder).IsEmpty)
}

func (f *folder) unwrap(isClass func(string) bool) *folder {
	known := func(f *folder) bool { return isClass(f.Name()) }
	for len(f.Folders) == 1 {
		inner := f.Folders[0]
		if len(inner.Folders) == 0 || known(inner) && !slices.ContainsFunc(inner.Folders, known) {
			break
		}
		f = inner
	}
	return f
}

func (f *folder) named(name *regexp.Regexp) []*folder {
	return lists.Filter(f.Folders, func(sub *folder) bool { return name.MatchString(sub.Name()) })
}

// Test returns the first held-out split that is sorted into training's classes, or nil. A competition's is not.
func (s splits) Test() *folder {
	for _, held := range s.Held {
		for _, class := range held.Folders {
			if slices.ContainsFunc(s.Train.Folders, func(f *folder) bool { return strings.EqualFold(f.Name(), class.Name()) }) {
				return held
			}
		}
	}
	return nil
}

// HasTestSplit reports whether a folder has a test split that is sorted into classes.
func HasTestSplit(path string) bool {
	top, err := listFolder(path)
	return err == nil && findSplits(top, func(string) bool { return false }).Test() != nil
}

// chooseSplit returns the train or test subfolder, or the whole folder if it has no splits.
// It also returns the other splits, so that skipping them raises no warning.
func chooseSplit(req *frame.Request, top *folder) (chosen *folder, others []*folder) {
	s := findSplits(top, func(name string) bool { return req.Trained.ByClass.Find(name) >= 0 })
	switch {
	case !req.Later:
		return s.Train, []*folder{s.Test()}
	case s.Held == nil && !req.Labelled && len(top.Pictures) > 0: // these are to be predicted, whatever is beside them
		return top, nil
	case s.Held == nil:
		return s.Train, nil
	case req.Labelled:
		return cmp.Or(s.Test(), s.Held[0]), append(s.Held, s.Train)
	}
	return s.Held[0], append(s.Held, s.Train)
}
