package dataset

import (
	"fmt"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/table"
)

// The limits, which docs/data.md states. Each is checked before the memory it guards is taken.
const (
	maxFileBytes  = 1<<31 - 1        // one file, unpacked
	maxValues     = 1 << 30          // rows × features
	maxFeatures   = 1 << 20          // in one row of X
	maxColumns    = table.MaxColumns // in a table, and the largest LIBSVM index
	maxCategories = 10_000           // in one column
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

const floatBytes = 4

func checkSize(path string, rows, features int) error {
	return checkBytes(path, rows, features, floatBytes)
}

func checkBytes(path string, rows, features, valueBytes int) error {
	if features > maxFeatures {
		return errors.Errorf("%s: a row has %d features, above the limit of %d", path, features, maxFeatures)
	}
	if _, ok := product([]int{rows, features}, maxValues*(floatBytes/valueBytes)); !ok {
		return errors.Errorf("%s: %s, above the limit of 4 GiB", path, describeSize(rows, features, valueBytes))
	}
	return nil
}

func describeSize(rows, features, valueBytes int) string {
	return fmt.Sprintf("%d rows of %d features take %.3g GiB", rows, features, gibibytes(rows, features, valueBytes))
}

func gibibytes(rows, features, valueBytes int) float64 {
	return float64(valueBytes) * float64(rows) * float64(features) / (1 << 30)
}

// checkBudget is checkBytes, and refuses values that would take more than half of the memory.
func (r *reader) checkBudget(rows, features, valueBytes int) error {
	err := checkBytes(r.path, rows, features, valueBytes)
	needed := 2 * gibibytes(rows, features, valueBytes)
	if err == nil && r.opts.Memory > 0 && needed*(1<<30) > float64(r.opts.Memory) {
		err = errors.Errorf("%s: %s, and working on them needs --memory %.2f or more",
			r.path, describeSize(rows, features, valueBytes), math.Ceil(100*needed)/100)
	}
	return err
}

// checkMemory is checkBudget for a table. It names the column that makes the most features.
func (r *reader) checkMemory(rows, features int, columns []Column) error {
	err := r.checkBudget(rows, features, floatBytes)
	if err == nil {
		return nil
	}
	widest := slices.MaxFunc(columns, func(a, b Column) int { return a.Features() - b.Features() })
	if widest.Features() <= fewValues {
		return err
	}
	return errors.Errorf("%s; %s has %d categories, and --ignore leaves it out",
		err.Error(), describeColumn(widest.Name), widest.Features())
}
