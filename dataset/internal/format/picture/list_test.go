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
	_, summary := readtest.ReadPath(t, dataset.Read, folder, dataset.Options{})
	readtest.Warns(t, summary, "gone.png")
}

func TestSplitsMayLieInsideTheClasses(t *testing.T) {
	folder := redTree(t, "cat/train/a.png cat/train/b.png cat/test/c.png cat/val/d.png dog/Training/e.png dog/test/f.png owl/g.png")
	train, summary := readtest.ReadPath(t, dataset.Read, folder, dataset.Options{})
	testkit.Equal(t, classOfEachRow(train), "cat cat dog owl")
	readtest.Warns(t, summary, "left out 1 picture beside the part that was read")
	testkit.Equal(t, dataset.HasTestPart(folder), true)
	test, _ := readtest.ReadPath(t, train.Schema.Read, folder, dataset.Options{Labelled: true})
	testkit.Equal(t, classOfEachRow(test), "cat dog")
}

func TestLabelsAreMatchedByName(t *testing.T) {
	folder := redTree(t, "0.png 1.png 10.png 2.png more/3.png")
	for _, labels := range []string{
		"file,kind\n2.png,a\n10.png,b\n1.png,b\nmore/3.png,a\n9.png,a\n",
		"a,2\nb,10\nb,1\na,3\na,9\n",
		",path,kind\n0,C:\\all\\2.PNG,a\n1,C:\\all\\10.PNG,b\n2,C:\\all\\1.PNG,b\n3,C:\\all\\more\\3.PNG,a\n4,9.PNG,b\n",
		`{"file": "2.png", "kind": "a"}` + "\n" + `{"file": "10.png", "kind": "b"}` + "\n" + `{"file": "1.png", "kind": "b"}` + "\n" +
			`{"file": "3.png", "kind": "a"}` + "\n" + `{"file": "9.png", "kind": "a"}`,
	} {
		set, summary := readtest.ReadPath(t, dataset.Read, folder, dataset.Options{LabelFile: readtest.File(t, labels)})
		testkit.Equal(t, classOfEachRow(set), "b b a a")
		readtest.Warns(t, summary, "has no picture for 1 name")
		readtest.Warns(t, summary, "0.png: left out 1 row with no label")
	}
	counted := dataset.Options{LabelFile: readtest.File(t, "n,image_id,kind\n1,2,a\n2,3,a\n3,1,b\n"), Label: []string{"kind"}}
	set, _ := readtest.ReadPath(t, dataset.Read, folder, counted)
	testkit.Equal(t, classOfEachRow(set), "b a a")
	for labels, want := range map[string]string{
		"a\nb\nb\na\na\n":             "matched to pictures by name",
		"1.png,a\n2.png,b\n1.png,b\n": `data:3: column 1 holds "1.png", which has another label at`,
	} {
		_, _, err := dataset.Read(folder, dataset.Options{LabelFile: readtest.File(t, labels)})
		testkit.Fails(t, err, want)
	}
	_, _, err := dataset.Read(redTree(t, "a/1.png b/1.png"), dataset.Options{LabelFile: readtest.File(t, "1.png,x\n")})
	testkit.Fails(t, err, "several pictures have that name")
}
