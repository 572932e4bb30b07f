package format

import (
	"encoding/binary"
	"io"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/lists"
)

// An IDX file, as MNIST's are, starts with two zeros, a type and the number of axes.
// Each axis's length follows, and then the values, all big-endian.
const idxMagicBytes = 4

var idxElements = map[byte]element{
	0x08: {'u', 1, binary.BigEndian},
	0x09: {'i', 1, binary.BigEndian},
	0x0b: {'i', 2, binary.BigEndian},
	0x0c: {'i', 4, binary.BigEndian},
	0x0d: {'f', 4, binary.BigEndian},
	0x0e: {'f', 8, binary.BigEndian},
}

func isIDX(in *Input) bool { return startsAsIDX(in.Start) }

func readIDX(in *Input) error { return readArray(in, "IDX", parseIDX) }

func startsAsIDX(content []byte) bool {
	return len(content) >= idxMagicBytes && content[0] == 0 && content[1] == 0 && idxElements[content[2]].size > 0
}

func parseIDX(content io.Reader) (*array, error) {
	magic := make([]byte, idxMagicBytes)
	if _, err := io.ReadFull(content, magic); err != nil || !startsAsIDX(magic) {
		return nil, errors.New("this is not an IDX file: it does not start as one")
	}
	lengths := make([]uint32, magic[3])
	if binary.Read(content, binary.BigEndian, lengths) != nil {
		return nil, errors.New("the IDX header is cut short")
	}
	return &array{element: idxElements[magic[2]], shape: lists.Map(lengths, func(n uint32) int { return int(n) })}, nil
}
