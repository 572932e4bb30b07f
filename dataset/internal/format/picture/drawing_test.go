package picture_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
)

// This file makes the pictures that the tests read.

var red = color.RGBA{R: 255, A: 255}

func filled(canvas draw.Image, c color.Color) image.Image {
	draw.Draw(canvas, canvas.Bounds(), image.NewUniform(c), image.Point{}, draw.Src)
	return canvas
}

func plainPNG(width, height int, c color.Color) string {
	return pngOf(filled(image.NewNRGBA(image.Rect(0, 0, width, height)), c))
}

func pngOf(picture image.Image) string {
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		panic(err)
	}
	return file.String()
}

func jpegOf(picture image.Image) string {
	var file bytes.Buffer
	if err := jpeg.Encode(&file, picture, &jpeg.Options{Quality: 100}); err != nil {
		panic(err)
	}
	return file.String()
}

func jpegSegment(marker, body string) string {
	return "\xff" + marker + readtest.Binary(binary.BigEndian, uint16(2+len(body))) + body
}

func pngChunk(body string) string {
	return readtest.Binary(binary.BigEndian, uint32(len(body)-4)) + body +
		readtest.Binary(binary.BigEndian, crc32.ChecksumIEEE([]byte(body)))
}

const pngHeaderEnd = 33

// redCMYK is one flat 8×8 block of each ink, written by hand because package jpeg writes no CMYK.
func redCMYK() string {
	oneCode := "\x01" + strings.Repeat("\x00", 15)
	return "\xff\xd8" + jpegSegment("\xee", "Adobe\x00\x64\x00\x00\x00\x00\x00") +
		jpegSegment("\xdb", "\x00"+strings.Repeat("\x08", 64)) +
		jpegSegment("\xc0", "\x08\x00\x08\x00\x08\x04C\x11\x00M\x11\x00Y\x11\x00K\x11\x00") +
		jpegSegment("\xc4", "\x00"+oneCode+"\x07"+"\x10"+oneCode+"\x00") +
		jpegSegment("\xda", "\x04C\x00M\x00Y\x00K\x00\x00\x3f\x00") + "\x7f\x00\x00\x0f\xef" + "\xff\xd9"
}

func exif(order binary.ByteOrder, orientation uint16) string {
	mark := "MM"
	if order == binary.LittleEndian {
		mark = "II"
	}
	return mark + readtest.Binary(order, uint16(42)) + readtest.Binary(order, uint32(8)) + readtest.Binary[uint16](order, 1, 0x112, 3) +
		readtest.Binary(order, uint32(1)) + readtest.Binary(order, orientation, 0, 0, 0)
}

// tiles draws rows of digits as squares of grey, each 25 levels above the last.
func tiles(side int, rows ...string) image.Image {
	canvas := image.NewGray(image.Rect(0, 0, side*len(rows[0]), side*len(rows)))
	for i := range canvas.Pix {
		canvas.Pix[i] = 25 * (rows[i/canvas.Stride/side][i%canvas.Stride/side] - '0')
	}
	return canvas
}

// redTree has a small red picture under each of the names.
func redTree(t testing.TB, names string) string {
	t.Helper()
	files := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		files[name] = plainPNG(4, 4, red)
	}
	return readtest.Folder(t, files)
}

func pictureSchema(channels, height, width int) *dataset.Schema {
	return dataset.NumericSchema([]int{channels, height, width}, []string{"cat", "dog"}, 0)
}

func wantLevels(t testing.TB, set *dataset.Set, tolerance float64, want ...float64) {
	t.Helper()
	got := set.X.Float32s()
	if len(got) != len(want) {
		t.Fatalf("got %d levels, want %d", len(got), len(want))
	}
	for i := range want {
		if level := 255 * float64(got[i]); math.Abs(level-want[i]) > tolerance+1e-3 {
			t.Fatalf("level %d is %.1f, want %v", i, level, want[i])
		}
	}
}
