package picture_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
)

func TestEveryKindOfPictureBecomesRGB(t *testing.T) {
	box := image.Rect(0, 0, 9, 5)
	palette := color.Palette{color.RGBA{10, 20, 30, 255}, color.Transparent}
	for name, c := range map[string]struct {
		file    string
		want    []float64
		warning string
	}{
		"colour":           {plainPNG(7, 3, color.RGBA{1, 2, 3, 255}), []float64{1, 2, 3}, ""},
		"grey":             {pngOf(filled(image.NewGray(box), color.Gray{77})), []float64{77, 77, 77}, ""},
		"grey, 16 bits":    {pngOf(filled(image.NewGray16(box), color.Gray16{0x8001})), []float64{128, 128, 128}, ""},
		"colour, 16 bits":  {pngOf(filled(image.NewRGBA64(box), color.RGBA64{0xffff, 0x4000, 0, 0xffff})), []float64{255, 64, 0}, ""},
		"12 bits of 16":    {pngOf(filled(image.NewGray16(box), color.Gray16{4095})), []float64{15, 15, 15}, "nearly black"},
		"paletted":         {pngOf(image.NewPaletted(box, palette)), []float64{10, 20, 30}, ""},
		"paletted, clear":  {pngOf(filled(image.NewPaletted(box, palette), palette[1])), []float64{255, 255, 255}, "nothing is left"},
		"half transparent": {plainPNG(3, 3, color.NRGBA{255, 0, 0, 128}), []float64{255, 127, 127}, ""},
		"JPEG":             {jpegOf(filled(image.NewRGBA(box), color.RGBA{200, 100, 50, 255})), []float64{200, 100, 50}, ""},
		"grey JPEG":        {jpegOf(filled(image.NewGray(box), color.Gray{77})), []float64{77, 77, 77}, ""},
		"CMYK":             {redCMYK(), []float64{255, 1, 1}, ""},
		"with a trailer":   {redCMYK() + "a phone's video", []float64{255, 1, 1}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			set, summary, err := pictureSchema(3, 1, 1).Decode("upload", strings.NewReader(c.file), dataset.Options{})
			if err != nil {
				t.Fatal(err)
			}
			wantLevels(t, set, 1, c.want...)
			readtest.Warns(t, summary, c.warning)
		})
	}
}

func TestPicturesAreTurnedAsEXIFSays(t *testing.T) {
	const side = 8
	var want []float64
	for _, level := range tiles(side, "123", "456").(*image.Gray).Pix {
		want = append(want, float64(level))
	}
	stored := []string{"123 456", "321 654", "654 321", "456 123", "14 25 36", "36 25 14", "63 52 41", "41 52 63"}
	for i, rows := range stored {
		picture, number := tiles(side, strings.Fields(rows)...), uint16(i+1)
		asJPEG, asPNG := jpegOf(picture), pngOf(picture)
		for _, file := range []string{
			asJPEG[:2] + jpegSegment("\xe1", "Exif\x00\x00"+exif(binary.BigEndian, number)) + asJPEG[2:],
			asJPEG[:2] + jpegSegment("\xe1", "Exif\x00\x00"+exif(binary.LittleEndian, number)) + asJPEG[2:],
			asJPEG[:2] + "\xff" + jpegSegment("\xfe", "hi") + "\xff\xff" + jpegSegment("\xe1", "Exif\x00\x00"+exif(binary.BigEndian, number)) + asJPEG[2:],
			asPNG[:pngHeaderEnd] + pngChunk("eXIf"+exif(binary.BigEndian, number)) + asPNG[pngHeaderEnd:],
		} {
			set, summary := readtest.Read(t, pictureSchema(1, 2*side, 3*side).Read, file, dataset.Options{})
			wantLevels(t, set, 1, want...)
			readtest.Warns(t, summary, "")
		}
	}
}

func TestShrinkingAveragesAndGreyModelsTakeColour(t *testing.T) {
	stripes := pngOf(tiles(1, strings.Repeat("8000", 100)))
	set, _ := readtest.Read(t, pictureSchema(1, 1, 2).Read, stripes, dataset.Options{})
	wantLevels(t, set, 1, 50, 50)

	set, summary := readtest.Read(t, pictureSchema(1, 1, 1).Read, plainPNG(2, 2, red), dataset.Options{})
	wantLevels(t, set, 0, 76)
	readtest.Warns(t, summary, "made 1 colour picture grey")
}

func TestTrainingSettlesSizeAndChannels(t *testing.T) {
	grey := color.Gray{90}
	for _, c := range []struct {
		cat, dog string
		size     image.Point
		want     []int
	}{
		{plainPNG(28, 20, grey), plainPNG(28, 20, grey), image.Point{}, []int{1, 20, 28}},
		{plainPNG(28, 20, grey), plainPNG(30, 20, red), image.Point{}, []int{3, 32, 32}},
		{plainPNG(99, 70, red), plainPNG(99, 70, grey), image.Point{}, []int{3, 45, 64}},
		{plainPNG(99, 70, red), plainPNG(70, 99, grey), image.Point{}, []int{3, 64, 64}},
		{plainPNG(99, 70, red), plainPNG(5, 5, grey), image.Pt(12, 8), []int{3, 8, 12}},
	} {
		folder, opts := readtest.Folder(t, map[string]string{"cat/a.png": c.cat, "dog/b.png": c.dog}), dataset.Options{Size: c.size}
		train, _ := readtest.ReadPath(t, dataset.Read, folder, opts)
		testkit.Equal(t, train.Schema.RowShape, c.want)
		for _, opts := range []dataset.Options{opts, {}} {
			again, _ := readtest.ReadPath(t, train.Schema.Read, folder, opts)
			testkit.Equal(t, again.X.Float32s(), train.X.Float32s())
			testkit.Equal(t, again.Labels, []int{0, 1})
		}
		opts.Bytes = true
		compact, _ := readtest.ReadPath(t, dataset.Read, folder, opts)
		testkit.Equal(t, compact.Schema, train.Schema)
		testkit.Equal(t, len(compact.X.Raw), train.X.Size())
		for i, level := range compact.Select([]int{0, 1}).X.Raw {
			testkit.Equal(t, float32(level)/255, train.X.Float32s()[i])
		}
	}
}

func TestADarkPictureIsNotOnAnotherScale(t *testing.T) {
	train, _ := readtest.ReadPath(t, dataset.Read, redTree(t, "cat/a.png dog/b.png"), dataset.Options{})
	_, summary := readtest.Read(t, train.Schema.Read, plainPNG(4, 4, color.Gray{1}), dataset.Options{})
	readtest.Warns(t, summary, "")
}

func TestBadPicturesAreNamed(t *testing.T) {
	good, photo := plainPNG(40, 40, red), jpegOf(tiles(16, "19", "73"))
	declaring := func(width, height uint32) string {
		return good[:8] + pngChunk("IHDR"+readtest.Binary(binary.BigEndian, width, height)+good[24:29]) + good[pngHeaderEnd:]
	}
	for content, want := range map[string]string{
		"":                                 "the file is empty",
		"<html>not found</html>":           "the content is neither PNG nor JPEG",
		good[:20]:                          "the PNG file is damaged",
		good[:len(good)-20]:                "the PNG file is damaged",
		good[:50] + "\xaa\xbb" + good[52:]: "the PNG file is damaged",
		photo[:len(photo)-12]:              "the JPEG file is damaged",
		declaring(30000, 30000):            "the picture is 30000×30000, above the limit",
		declaring(1, 1_000_000):            "the picture is 1×1000000, above the limit",
	} {
		folder := readtest.Folder(t, map[string]string{"cat/a.png": good, "dog/b.png": good, "dog/z.JPG": content})
		bad := filepath.Join(folder, "dog", "z.JPG")
		testkit.AtMost(t, "the allocation", float64(testkit.Allocated(func() {
			set, summary := readtest.ReadPath(t, dataset.Read, folder, dataset.Options{})
			testkit.Equal(t, set.Labels, []int{0, 1})
			readtest.Warns(t, summary, "left out "+bad+": "+want)
			_, _, err := pictureSchema(3, 8, 8).Read(bad, dataset.Options{})
			testkit.Fails(t, err, bad+": "+want)
		})), 8<<20)
	}
}

func TestWhatDoesNotSuitPicturesIsRefused(t *testing.T) {
	folder, table := redTree(t, "cat/a.png dog/b.png"), readtest.File(t, "x,y\n1,a\n2,b\n")
	for _, c := range []struct {
		read       readtest.Func
		path, want string
		opts       dataset.Options
	}{
		{dataset.Read, table, "Size applies only", dataset.Options{Size: image.Pt(8, 8)}},
		{dataset.Read, folder, "each side must be at least 1", dataset.Options{Size: image.Pt(8, 0)}},
		{dataset.Read, folder, "choose a smaller one", dataset.Options{Size: image.Pt(9999, 9999)}},
		{dataset.Read, folder, "a Size below 99x99", dataset.Options{Size: image.Pt(99, 99), Memory: 1000}},
		{dataset.Read, folder, "Label does not apply", dataset.Options{Label: []string{"x"}}},
		{dataset.Read, filepath.Join(folder, "cat"), "a subfolder of PNG or JPEG pictures for each class", dataset.Options{}},
		{dataset.Read, redTree(t, "train/a.png test/b.png"), "train: training needs a subfolder", dataset.Options{}},
		{dataset.Read, filepath.Join(folder, "cat", "a.png"), "this is one picture", dataset.Options{}},
		{dataset.Read, readtest.Folder(t, map[string]string{"cat/a.heic": "?"}), "so convert them", dataset.Options{}},
		{pictureSchema(3, 4, 6).Read, folder, "takes pictures of 6x4", dataset.Options{Size: image.Pt(8, 8)}},
		{readtest.Schema(t, "x,y\n1,a\n2,b\n", dataset.Options{}).Read, folder, "not trained on grey or colour images", dataset.Options{}},
	} {
		_, _, err := c.read(c.path, c.opts)
		testkit.Fails(t, err, c.want)
	}
}

func TestPicturesStreamWithTheirNames(t *testing.T) {
	files := map[string]string{"notes.txt": "hello"}
	for i := range 7 {
		files[fmt.Sprintf("%d.png", i)] = plainPNG(2, 2, color.Gray{uint8(i)})
	}
	folder, sc := readtest.Folder(t, files), pictureSchema(3, 512, 512)
	var names []string
	chunks := 0
	use := func(chunk dataset.Chunk) error {
		chunks++
		testkit.Equal(t, chunk.KeptNames, []string{"file"})
		testkit.Equal(t, chunk.Set.Labels, nil)
		for i, kept := range chunk.Kept {
			level := 255 * chunk.Set.X.Float32s()[i*3*512*512]
			testkit.Equal(t, kept, []string{filepath.Join(folder, fmt.Sprintf("%.0f.png", level))})
			names = append(names, filepath.Base(kept[0]))
		}
		return nil
	}
	summary, err := sc.ReadChunks(folder, dataset.Options{}, use)
	testkit.Equal(t, err, nil)
	testkit.Equal(t, []int{chunks, summary.Rows, len(names)}, []int{2, 7, 7})

	names = nil
	paths := []string{filepath.Join(folder, "5.png"), filepath.Join(folder, "notes.txt"), filepath.Join(folder, "2.png")}
	summary, err = sc.ReadPictures(paths, dataset.Options{}, use)
	testkit.Equal(t, err, nil)
	testkit.Equal(t, names, []string{"5.png", "2.png"})
	readtest.Warns(t, summary, "notes.txt")

	_, err = sc.ReadPictures(paths[1:2], dataset.Options{}, use)
	testkit.Fails(t, err, "no PNG or JPEG picture")
}

func TestProgressiveJPEGWithRestartMarkers(t *testing.T) {
	sc := pictureSchema(3, 35, 55)
	want, _ := readtest.ReadPath(t, sc.Read, "testdata/plain.jpg", dataset.Options{})
	for _, name := range []string{"rows", "blocks", "apart"} {
		got, _ := readtest.ReadPath(t, sc.Read, "testdata/"+name+".jpg", dataset.Options{})
		testkit.Near(t, name, dense.Float64s(got.X), dense.Float64s(want.X), 2.5/255)
		content, err := os.ReadFile("testdata/" + name + ".jpg")
		testkit.Must(t, err)
		_, _, err = sc.Decode("cut", bytes.NewReader(content[:len(content)*2/3]), dataset.Options{})
		testkit.Fails(t, err, "damaged or cut short")
	}
}

func TestProportionsAndDepthAreKept(t *testing.T) {
	options := dataset.Options{Size: image.Pt(3, 3)}
	read := func(cat, dog string) *dataset.Set {
		set, _ := readtest.ReadPath(t, dataset.Read, readtest.Folder(t, map[string]string{"cat/a.png": cat, "dog/b.png": dog}), options)
		return set
	}
	wide, tall := plainPNG(6, 2, color.Gray{9}), plainPNG(1, 3, color.Gray{7})
	set := read(wide, tall)
	wantLevels(t, set, 0, 128, 128, 128, 9, 9, 9, 128, 128, 128, 128, 7, 128, 128, 7, 128, 128, 7, 128)

	// A model that never saw grey bars gets none.
	square := read(plainPNG(4, 4, color.Black), plainPNG(4, 4, color.White))
	later, _ := readtest.Read(t, square.Schema.Read, pngOf(tiles(1, "181")), dataset.Options{})
	pixels := later.X.Float32s()
	testkit.Equal(t, []bool{pixels[1] == pixels[3], pixels[4] > pixels[3]}, []bool{true, true})

	warm := func(level uint16) string {
		return pngOf(filled(image.NewGray16(image.Rect(0, 0, 3, 3)), color.Gray16{level}))
	}
	deep := read(warm(201), warm(202))
	later, _ = readtest.Read(t, deep.Schema.Read, warm(202), dataset.Options{})
	testkit.Equal(t, []float32{deep.X.Float32s()[0], later.X.Float32s()[0]}, []float32{float32(201) / 65535, float32(202) / 65535})
}
