package checkpoint

import (
	"crypto/sha256"
	"fmt"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// Hash identifies all that training sees of some sets. A nil set is skipped.
// Unlike a file's hash, it serves for folders, label files and ways of reading too.
func Hash(sets ...*dataset.Set) (string, error) {
	hash := sha256.New()
	for _, data := range sets {
		if data == nil {
			continue
		}
		hash.Write(fmt.Appendf(nil, "%q %v %v %v %v %v", data.ClassNames(), data.Labels, data.Weights, data.Groups, data.Times, data.KeepCopies))
		for _, t := range []*tensor.Dense{data.X, data.Targets} {
			if t == nil {
				continue
			}
			t, err := dense.Stored(t)
			if err != nil {
				return "", err
			}
			hash.Write(fmt.Appendln(nil, t.Dtype(), []int(t.Shape())))
			hash.Write(t.Raw)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// Digest identifies some texts or bytes, in this order.
func Digest[T string | []byte](parts ...T) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(fmt.Appendln(nil, len(part)))
		hash.Write([]byte(part))
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}
