package frame

import (
	"fmt"
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/setting"
)

// The limits, which docs/data.md states. Each is checked before the memory that it guards is taken.
const (
	MaxColumns    = 100_000   // in a table, and the largest LIBSVM index
	MaxFeatures   = 1 << 20   // in one row of X
	MaxCategories = 1_000_000 // in one column
	MaxClasses    = 10_000
	maxValues     = 1 << 30 // rows × features, as float32
)

// FloatBytes is the size of a feature.
const FloatBytes = 4

// Product multiplies dims. It returns 0 if one is not positive or the result is above limit.
func Product(limit int, dims ...int) int {
	total := 1
	for _, dim := range dims {
		if dim < 1 || dim > limit/total {
			return 0
		}
		total *= dim
	}
	return total
}

// GiB returns the size of a matrix.
func GiB(rows, features, valueBytes int) float64 {
	return float64(valueBytes) * float64(rows) * float64(features) / (1 << 30)
}

func describeSize(rows, features, valueBytes int) string {
	return fmt.Sprintf("%d rows of %d features take %.3g GiB", rows, features, GiB(rows, features, valueBytes))
}

// CheckColumns refuses a table that is too wide.
func (r *Request) CheckColumns(columns int) error {
	if columns > MaxColumns {
		return errors.Errorf("%s: %d columns are above the limit of %d", r.Path, columns, MaxColumns)
	}
	return nil
}

// CheckSize refuses a matrix that is past the limits.
func (r *Request) CheckSize(rows, features, valueBytes int) error {
	switch {
	case features > MaxFeatures:
		return errors.Errorf("%s: a row has %d features, above the limit of %d", r.Path, features, MaxFeatures)
	case Product(maxValues*(FloatBytes/valueBytes), rows, features) == 0:
		return errors.Errorf("%s: %s, above the limit of 4 GiB", r.Path, describeSize(rows, features, valueBytes))
	}
	return nil
}

// CheckBudget is CheckSize, and also refuses a matrix that would take more than half of the memory.
func (r *Request) CheckBudget(rows, features, valueBytes int) error {
	err := r.CheckSize(rows, features, valueBytes)
	if needed := 2 * GiB(rows, features, valueBytes); err == nil && needed*(1<<30) > float64(r.Memory) {
		return setting.Errorf("%s: %s, and working on them needs %s %.2f GiB or more",
			r.Path, describeSize(rows, features, valueBytes), option.Memory, math.Ceil(100*needed)/100)
	}
	return err
}

// CheckNames refuses more names than the limit, and a name that comes twice.
func CheckNames(what string, names []string, limit int) error {
	if len(names) > limit {
		return errors.Errorf("%d %s are above the limit of %d", len(names), what, limit)
	}
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return errors.Errorf("two %s are named %s", what, phrase.Quote(name))
		}
		seen[name] = true
	}
	return nil
}
