package frame

import (
	"fmt"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/host"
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

// The sizes of a feature, and of a frame's cell beyond its text.
const (
	FloatBytes = 4
	CellBytes  = 5
)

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
	if needed := 2 * GiB(rows, features, valueBytes) * (1 << 30); err == nil && needed > float64(r.Memory) {
		return setting.Errorf("%s: %s, and working on them needs %s %s or more",
			r.Path, describeSize(rows, features, valueBytes), option.Memory, host.GiB(needed))
	}
	return err
}

// An Extent is the size of a table, or of as much as has been read.
type Extent struct {
	Rows    int
	Numbers int // of the columns
	Bytes   int // that its cells take
}

// CheckExtent refuses a table that is to be read whole, and is too large for that whatever its columns turn out to be.
func (r *Request) CheckExtent(e Extent) error {
	if r.Limit != (Limit{}) {
		return nil
	}
	err := r.CheckBudget(e.Rows, max(1, e.Numbers-r.Spare), FloatBytes)
	switch {
	case err != nil:
	case int64(e.Bytes) > maxValues*FloatBytes:
		return errors.Errorf("%s: the cells of %d rows take %.3g GiB, above the limit of 4 GiB", r.Path, e.Rows, GiB(1, e.Bytes, 1))
	case int64(e.Bytes) > max(r.Memory, earlyBytes):
		return setting.Errorf("%s: the cells of %d rows need %s %s or more", r.Path, e.Rows, option.Memory, host.GiB(float64(e.Bytes)))
	}
	return err
}

// earlyBytes is as much of a table as is held before its whole size is asked.
const earlyBytes = 4 << 20

// CheckGrowth is CheckExtent for a table that is being read. Early on it estimates the whole, if the file's size is known.
func (r *Request) CheckGrowth(e Extent) error {
	const doubt = 0.85        // later rows may be longer
	if e.Bytes < earlyBytes { // the features are checked in the end, by their true number
		return nil
	}
	if progress := r.Progress; progress != nil {
		r.Progress = nil
		scaled := func(by float64) Extent {
			return Extent{int(by * float64(e.Rows)), e.Numbers, int(by * float64(e.Bytes))}
		}
		if whole := 1 / progress(); r.CheckExtent(scaled(doubt*whole)) != nil {
			return setting.Errorf("%v, to judge by its first %d rows", r.CheckExtent(scaled(whole)), e.Rows)
		}
	}
	return r.CheckExtent(e)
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
