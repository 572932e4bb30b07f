package layerwise

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// clusters are those of k-means, one for each class. The first points start with a label, and keep it.
type clusters struct {
	points, means [][]float64
	labels        []int
}

// grow labels the other points.
func (c *clusters) grow(ctx context.Context) error {
	const mostRounds = 20
	known, distances := len(c.labels), make([]float64, len(c.means))
	for range mostRounds {
		if err := ctx.Err(); err != nil {
			return errors.WithStack(err)
		}
		c.average()
		labels := slices.Clone(c.labels[:known])
		for _, point := range c.points[known:] {
			for label, mean := range c.means {
				distances[label] = floats.Distance(point, mean, 2)
			}
			labels = append(labels, floats.MinIdx(distances))
		}
		if slices.Equal(labels, c.labels) {
			break
		}
		c.labels = labels
	}
	return nil
}

func (c *clusters) sizes() []float64 {
	sizes := make([]float64, len(c.means))
	for _, label := range c.labels {
		sizes[label]++
	}
	return sizes
}

func (c *clusters) average() {
	for label := range c.means {
		c.means[label] = make([]float64, len(c.points[0]))
	}
	sizes := c.sizes()
	for i, label := range c.labels {
		floats.AddScaled(c.means[label], 1/sizes[label], c.points[i])
	}
}

// overlapping finds the two clusters that look most like the halves of one, if any do.
func (c *clusters) overlapping() (a, b int, found bool) {
	// The halves of a normal cluster have a separation of 1.3, and those of a uniform one 1.7.
	least := 1.7
	members := make([][][]float64, len(c.means))
	for i, label := range c.labels {
		members[label] = append(members[label], c.points[i])
	}
	for j := range c.means {
		for i := range j {
			if gap := separation(c.means[i], c.means[j], members[i], members[j]); gap < least {
				a, b, found, least = i, j, true, gap
			}
		}
	}
	return a, b, found
}

// separation is the distance between two clusters' means, over the sum of their deviations along the line through both.
func separation(meanA, meanB []float64, a, b [][]float64) float64 {
	line := floats.SubTo(make([]float64, len(meanA)), meanA, meanB)
	deviation := func(points [][]float64) float64 {
		along := make([]float64, len(points))
		for i, point := range points {
			along[i] = floats.Dot(point, line)
		}
		return stat.PopStdDev(along, nil)
	}
	if squared := floats.Dot(line, line); squared > 0 {
		return squared / (deviation(a) + deviation(b))
	}
	return 0
}
