package picture

import (
	"regexp"
	"slices"
	"strings"
)

// partName matches a word as data sets have it in a folder's name: train, Training, seg_train, train_set.
func partName(words string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(.*[-_ ])?(` + words + `)([-_ ]?(set|data|images))?$`)
}

var (
	trainName      = partName("train|training")
	testName       = partName("test|testing")
	validationName = partName("val|valid|validation")
)

// Parts is how a folder divides its pictures.
type Parts struct {
	Train *Folder   // the whole folder, if it is not divided
	Held  []*Folder // those for testing, then those for validation
	Split bool
}

// Divide finds a folder's parts. It looks through a folder that only wraps another, as unpacking leaves one,
// unless that one is a known class with no such class inside it.
func Divide(folder *Folder, isClass func(name string) bool) Parts {
	folder = folder.unwrap(isClass)
	trains := folder.named(trainName)
	held := slices.Concat(folder.named(testName), folder.named(validationName))
	if len(trains) != 1 {
		return Parts{Train: folder}
	}
	// Beside "bus" and "car", "train" is a class.
	others := len(folder.Folders) - 1 - len(held)
	nested := len(trains[0].Folders) > 0
	if len(held) == 0 || others > 0 && !nested {
		return Parts{Train: folder}
	}
	for i := range held {
		held[i] = held[i].unwrap(isClass)
	}
	return Parts{Train: trains[0].unwrap(isClass), Held: held, Split: true}
}

func (f *Folder) unwrap(isClass func(string) bool) *Folder {
	known := func(f *Folder) bool { return isClass(f.Name()) }
	for len(f.Folders) == 1 {
		inner := f.Folders[0]
		if len(inner.Folders) == 0 || known(inner) && !slices.ContainsFunc(inner.Folders, known) {
			break
		}
		f = inner
	}
	return f
}

func (f *Folder) named(name *regexp.Regexp) []*Folder {
	return slices.DeleteFunc(slices.Clone(f.Folders), func(sub *Folder) bool { return !name.MatchString(sub.Name()) })
}

// Test returns the first held part that is sorted into training's classes, or nil. A competition's is not.
func (p Parts) Test() *Folder {
	for _, part := range p.Held {
		for _, class := range part.Folders {
			if slices.ContainsFunc(p.Train.Folders, func(f *Folder) bool { return strings.EqualFold(f.Name(), class.Name()) }) {
				return part
			}
		}
	}
	return nil
}
