package picture

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"image"
	"image/jpeg"
	"io"
	"math/bits"
	"slices"

	"github.com/mercer/mercer/dataset/internal/lists"
)

// The markers of JPEG that matter here.
const (
	progressiveFrame, huffmanTables, quantTables, restartInterval = 0xc2, 0xc4, 0xdb, 0xdd
	startOfScan, endOfImage, exifData                             = 0xda, 0xd9, 0xe1
)

// A segment is a marker, its body and what lies before the next: a scan's coded data, or fill bytes.
type segment struct {
	marker      byte
	body, coded []byte
}

// segmentsOf passes over fill bytes, and stops where the file is cut short.
func segmentsOf(file []byte) (segments []segment) {
	for file = file[nextMarker(file, 2):]; len(file) >= 4 && file[1] != endOfImage; {
		end := 2 + int(binary.BigEndian.Uint16(file[2:]))
		if end < 4 || end > len(file) {
			break
		}
		next := nextMarker(file, end)
		segments, file = append(segments, segment{file[1], file[4:end], file[end:next]}), file[next:]
	}
	return segments
}

// nextMarker finds the next one that is no restart, or else the end.
func nextMarker(file []byte, at int) int {
	for ; at+1 < len(file); at++ {
		if next := file[at+1]; file[at] == 0xff && next != 0 && next != 0xff && next&^7 != 0xd0 {
			return at
		}
	}
	return len(file)
}

func jpegOf(segments ...segment) *bytes.Reader {
	file := []byte{0xff, 0xd8}
	for _, s := range segments {
		file = binary.BigEndian.AppendUint16(append(file, 0xff, s.marker), uint16(len(s.body)+2))
		file = append(append(file, s.body...), s.coded...)
	}
	return bytes.NewReader(append(file, 0xff, endOfImage))
}

// exifOfJPEG returns a file that has only the EXIF data, since the library for that stops at a fill byte.
func exifOfJPEG(content *io.SectionReader) io.ReadSeeker {
	const within = 1 << 18
	start, _ := io.ReadAll(io.LimitReader(content, within)) // its header has just been read
	isEXIF := func(s segment) bool { return s.marker == exifData && bytes.HasPrefix(s.body, []byte("Exif")) }
	return jpegOf(append(lists.Filter(segmentsOf(start), isEXIF), segment{marker: startOfScan})...)
}

// decodeJPEG works around package jpeg, which miscounts the blocks between restart markers in a progressive scan of
// luma that has finer samples than the colours. It counts right in a grey picture, so those scans are decoded as one.
func decodeJPEG(content io.Reader) (image.Image, error) {
	const lumaAt, threeComponents = 6, 15
	file, err := io.ReadAll(content)
	if err != nil {
		return nil, err
	}
	segments := segmentsOf(file)
	at := slices.IndexFunc(segments, func(s segment) bool { return s.marker == progressiveFrame && len(s.body) == threeComponents })
	if at < 0 || segments[at].body[lumaAt+1] == 0x11 || !slices.ContainsFunc(segments, func(s segment) bool { return s.marker == restartInterval }) {
		return jpeg.Decode(bytes.NewReader(file))
	}
	header := segments[at].body
	ofLuma := func(s segment) bool {
		return s.marker == startOfScan && bytes.HasPrefix(s.body, []byte{1, header[lumaAt]})
	}
	decoded, err := jpeg.Decode(jpegOf(slices.DeleteFunc(slices.Clone(segments), ofLuma)...))
	colour, ok := decoded.(*image.YCbCr)
	if !ok || !bytes.Contains(file, []byte{0xff, endOfImage}) {
		return nil, cmp.Or(err, io.ErrUnexpectedEOF)
	}
	grey := lists.Filter(segments, func(s segment) bool { return s.marker != startOfScan || ofLuma(s) })
	grey[slices.IndexFunc(grey, func(s segment) bool { return s.marker == progressiveFrame })].body =
		append(slices.Clone(header[:lumaAt-1]), 1, header[lumaAt], 0x11, header[lumaAt+2])
	if first := slices.IndexFunc(segments, func(s segment) bool { return s.marker == startOfScan }); !ofLuma(segments[first]) {
		grey = withMeans(grey, colour, header[lumaAt])
	}
	if decoded, err = jpeg.Decode(jpegOf(grey...)); err != nil {
		return nil, err
	}
	luma := decoded.(*image.Gray)
	colour.Y, colour.YStride = luma.Pix, luma.Stride
	return colour, nil
}

// withMeans gives a grey picture the mean of each block, where that was coded together with the colours.
func withMeans(grey []segment, means *image.YCbCr, component byte) []segment {
	const side = 8 // of a block; a step of that size in its first coefficient is one level
	grey = slices.DeleteFunc(grey, func(s segment) bool { return s.marker == startOfScan && len(s.body) > 3 && s.body[3] == 0 })
	for _, s := range grey {
		for table := s.body; s.marker == quantTables && len(table) > 64; {
			wide := int(min(1, table[0]>>4))
			table[1], table[1+wide] = 0, side
			table = table[min(len(table), 1+64<<wide):]
		}
	}
	var coded []byte
	var pending, count uint
	write := func(value, size uint) {
		for pending, count = pending<<size|value&(1<<size-1), count+size; count >= 8; count -= 8 {
			if coded = append(coded, byte(pending>>(count-8))); coded[len(coded)-1] == 0xff {
				coded = append(coded, 0)
			}
		}
	}
	for y, before := 0, 128; y < means.Rect.Dy(); y += side {
		for x := 0; x < means.Rect.Dx(); x += side {
			step := int(means.Y[means.YOffset(x, y)]) - before
			size := uint(bits.Len(uint(max(step, -step))))
			write(size, 4)
			if before += step; step < 0 {
				step-- // its ones' complement
			}
			write(uint(step), size)
		}
	}
	write(0x7f, 7)
	sizes := append([]byte{0, 4: 9, 16: 0}, 0, 1, 2, 3, 4, 5, 6, 7, 8) // each has a code of four bits
	return append(grey, segment{marker: restartInterval, body: []byte{0, 0}}, segment{marker: huffmanTables, body: sizes},
		segment{startOfScan, []byte{1, component, 0, 0, 0, 0}, coded})
}
