package dataset

import "github.com/pkg/errors"

// The limits, which docs/data.md states. Each is checked before the memory it guards is taken.
const (
	maxFileBytes  = 1<<31 - 1 // one file, unpacked
	maxLineBytes  = 8 << 20
	maxValues     = 1 << 30 // rows × features
	maxFeatures   = 1 << 20 // in one row of X
	maxColumns    = 100_000 // in a table, and the largest LIBSVM index
	maxCategories = 10_000  // in one column
	maxClasses    = 10_000
)

// product multiplies dims. It fails if one is not positive or the result is above limit.
func product(dims []int, limit int) (int, bool) {
	total := 1
	for _, dim := range dims {
		if dim < 1 || dim > limit/total {
			return 0, false
		}
		total *= dim
	}
	return total, true
}

func checkSize(path string, rows, features int) error {
	if features > maxFeatures {
		return errors.Errorf("%s: a row has %d features, above the limit of %d", path, features, maxFeatures)
	}
	if _, ok := product([]int{rows, features}, maxValues); !ok {
		return errors.Errorf("%s: %d rows of %d features are above the limit of %d values", path, rows, features, maxValues)
	}
	return nil
}
