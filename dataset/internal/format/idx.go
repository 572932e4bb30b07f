package format

import (
	"encoding/binary"

	"github.com/pkg/errors"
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

func parseIDX(content []byte) (*array, error) {
	if !startsAsIDX(content) {
		return nil, errors.New("this is not an IDX file: it does not start as one")
	}
	axes, rest := int(content[3]), content[idxMagicBytes:]
	if len(rest) < 4*axes {
		return nil, errors.New("the IDX header is cut short")
	}
	a := &array{element: idxElements[content[2]], data: rest[4*axes:]}
	for axis := range axes {
		a.shape = append(a.shape, int(binary.BigEndian.Uint32(rest[4*axis:])))
	}
	return a, nil
}
