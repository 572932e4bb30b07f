package picture_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func classOfEachRow(set *dataset.Set) string {
	var names []string
	for _, label := range set.Labels {
		names = append(names, set.Classes[label])
	}
	return strings.Join(names, " ")
}

func TestLayoutsOfPictureFolders(t *testing.T) {
	for _, c := range []struct {
		files, train, scored string
		hasTest              bool
		warning              string
	}{
		{"cat/1.png cat/old/2.png dog/3", "cat cat dog", "cat cat dog", false, ""},
		{"zip/pets/cat/1.png zip/pets/dog/1.png cover.png", "cat dog", "cat dog", false, "cover.png"},
		{"a/1.png b/1.png loose.png", "a b", "a b", false, "in no class's subfolder"},
		{"train/a/1.png train/b/1.png test/b/1.png", "a b", "b", true, ""},
		{"Training/a/1.png Training/b/1.png valid/a/1.png", "a b", "a", true, ""},
		{"train/a/1.png train/b/1.png test/b/1.png val/a/1.png", "a b", "b", true, "left out 1 picture"},
		{"train/a/1.png train/b/1.png test/1.png val/a/1.png", "a b", "a", true, "left out 1 picture"},
		{"train/a/1.png train/b/1.png test/1.png", "a b", "", false, "left out 1 picture"},
		{"seg_train/x/a/1.png seg_train/x/b/1.png seg_test/x/b/1.png", "a b", "b", true, ""},
		{"bus/1.png test/1.png train/1.png", "bus test train", "bus test train", false, ""},
		{"train/bus/1.png train/train/1.png test/train/1.png", "bus train", "train", true, ""},
		{"train/bus/1.png train/train/1.png", "bus train", "bus train", false, ""},
		{"1/1.png 2/1.png NA/1.png none/1.png", "1 2 NA none", "1 2 NA none", false, ""},
		{"10/1.png 250/1.png 3.5/1.png", "10 250 3.5", "10 250 3.5", false, ""},
	} {
		t.Run(c.files, func(t *testing.T) {
			folder := redTree(t, c.files)
			train, summary := readtest.ReadPath(t, dataset.Read, folder, dataset.Options{})
			testkit.Equal(t, classOfEachRow(train), c.train)
			readtest.Warns(t, summary, c.warning)
			testkit.Equal(t, dataset.HasTestPart(folder), c.hasTest)
			scored, _ := readtest.ReadPath(t, train.Schema.Read, folder, dataset.Options{Labelled: true})
			testkit.Equal(t, classOfEachRow(scored), c.scored)
		})
	}
}

func TestSubfoldersCanBeTargets(t *testing.T) {
	train, _ := readtest.ReadPath(t, dataset.Read, redTree(t, "18/a.png 40.5/b.png"), dataset.Options{Task: dataset.Regress})
	testkit.Equal(t, train.Targets.Float64s(), []float64{18, 40.5})
	grouped, _ := readtest.ReadPath(t, dataset.Read, redTree(t, "1.250/a.png 2.500/b.png"), dataset.Options{Task: dataset.Regress})
	testkit.Equal(t, grouped.Targets.Float64s(), []float64{1.25, 2.5})
	later, _ := readtest.ReadPath(t, train.Schema.Read, redTree(t, "monday/a.png"), dataset.Options{})
	testkit.Equal(t, later.Len(), 1)
}

func TestStraysAreSkippedWithAWarning(t *testing.T) {
	good := plainPNG(4, 4, red)
	folder := readtest.Folder(t, map[string]string{
		"cat/a.png": good, "dog/b.PNG": good, "dog/c.webp": "RIFF", "bird/notes.txt": "to do",
		"README": "pets", "cat/._a.png": "\x00\x05", "cat/Thumbs.db": "\xd0\xcf", "__MACOSX/cat/a.png": "\x00",
		".thumbnails/a.png": good,
	})
	set, summary := readtest.ReadPath(t, dataset.Read, folder, dataset.Options{})
	testkit.Equal(t, classOfEachRow(set), "cat dog")
	for _, want := range []string{"5 stray files", "README", "._a.png", "Thumbs.db", "c.webp", `no pictures: "bird"`} {
		readtest.Warns(t, summary, want)
	}
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	folder := redTree(t, "cat/a.png")
	if err := os.Symlink(redTree(t, "b.png"), filepath.Join(folder, "dog")); err != nil {
		t.Skip(err)
	}
	testkit.Equal(t, os.Symlink(folder, filepath.Join(folder, "cat", "up")), nil)
	set, _ := readtest.ReadPath(t, dataset.Read, folder, dataset.Options{})
	testkit.Equal(t, classOfEachRow(set), "cat dog")

	testkit.Equal(t, os.Symlink("moved.png", filepath.Join(folder, "cat", "gone.png")), nil)
	_, _, err := dataset.Read(folder, dataset.Options{})
	testkit.Fails(t, err, "gone.png")
}
