package rows

import (
	"context"
	"slices"

	"github.com/mercer/mercer/internal/privacy"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/tensor"
)

// CenterRows returns at most count rows for a layer to make its centres of. Unless the fit is exact they are no training rows,
// but each the mean of a crowd of neighbours, numbered after the data's own. Every layer takes the same means,
// since means that overlapped could be solved for their rows.
func (d *Data) CenterRows(ctx context.Context, count int) ([]int, error) {
	if d.Exact {
		return d.Sample(count), nil
	}
	if d.crowds == nil {
		d.crowds = d.dealCrowds()
	}
	if len(d.crowds) == 0 {
		return nil, setting.Errorf("a centre is the mean of %d distinct training rows, and there are fewer: add rows, or use {Exact}", privacy.Crowd)
	}
	count = min(count, len(d.crowds))
	// The rows of the crowds that are new to use are dealt again, so that each has neighbours.
	fresh := d.crowds[min(count, d.settled):count]
	for _, places := range dense.Members(d.classesOf(fresh)) {
		rows := slices.Concat(dense.Pick(fresh, places)...)
		points, err := d.Prepared.Gather(ctx, rows)
		if err != nil {
			return nil, err
		}
		sets := stats.Neighbours(dense.Matrix[float32](dense.As(tensor.Float32, dense.Flat(points))), len(places))
		random.Shuffle(sets, random.New(d.Seed, random.Centers))
		for i, set := range sets {
			fresh[places[i]] = dense.Pick(rows, set)
		}
	}
	d.settled = max(d.settled, count)
	return dense.Indices(d.Len() + count)[d.Len():], nil
}

// dealCrowds deals the distinct training rows into crowds: of one class while it lasts, and in the order of their first rows.
func (d *Data) dealCrowds() (crowds [][]int) {
	open := map[int]int{} // each class's latest crowd
	for _, row := range d.distinct() {
		class := d.classesOf([][]int{{row}})[0]
		if at, ok := open[class]; !ok || len(crowds[at]) == privacy.Crowd {
			open[class], crowds = len(crowds), append(crowds, nil)
		}
		crowds[open[class]] = append(crowds[open[class]], row)
	}
	var rest []int
	crowds = slices.DeleteFunc(crowds, func(crowd []int) bool {
		if len(crowd) < privacy.Crowd {
			rest = append(rest, crowd...)
		}
		return len(crowd) < privacy.Crowd
	})
	return slices.AppendSeq(crowds, slices.Chunk(rest[:len(rest)-len(rest)%privacy.Crowd], privacy.Crowd))
}

// classesOf returns the class of each crowd, or −1 if it has several or none.
func (d *Data) classesOf(crowds [][]int) []int {
	classes := slices.Repeat([]int{-1}, len(crowds))
	for i, crowd := range crowds {
		if labels := dense.Pick(d.Labels, crowd); labels != nil && slices.Min(labels) == slices.Max(labels) {
			classes[i] = labels[0]
		}
	}
	return classes
}

// withMeans returns a source of the data's rows, and after them of the crowds' means.
func (d *Data) withMeans(stored *Source) *Source {
	return stored.then(d.Len(), func(ctx context.Context, dst []byte, rows []int) error {
		for i, row := range rows {
			crowd, err := stored.Gather(ctx, d.crowds[row-d.Len()])
			if err != nil {
				return err
			}
			copy(dst[i*stored.RowBytes():], dense.Means(crowd, [][]int{dense.Indices(dense.Len(crowd))}).Raw)
		}
		return nil
	})
}
