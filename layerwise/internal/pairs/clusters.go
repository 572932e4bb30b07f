package pairs

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Clusters are those of a seeded k-means, one for each class.
type Clusters struct {
	points, means [][]float64
	Labels        []int
}

// Cluster labels some points. The first start with these labels, and keep them.
func Cluster(ctx context.Context, points [][]float64, labels []int, classes int) (*Clusters, error) {
	const mostRounds = 20
	c := &Clusters{points, make([][]float64, classes), labels}
	known, distances := len(c.Labels), make([]float64, len(c.means))
	for range mostRounds {
		if err := ctx.Err(); err != nil {
			return nil, errors.WithStack(err)
		}
		c.average()
		labels := slices.Clone(c.Labels[:known])
		for _, point := range c.points[known:] {
			for label, mean := range c.means {
				distances[label] = floats.Distance(point, mean, 2)
			}
			labels = append(labels, floats.MinIdx(distances))
		}
		if slices.Equal(labels, c.Labels) {
			break
		}
		c.Labels = labels
	}
	return c, nil
}

func (c *Clusters) average() {
	sizes := make([]float64, len(c.means))
	for _, label := range c.Labels {
		sizes[label]++
	}
	for label := range c.means {
		c.means[label] = make([]float64, len(c.points[0]))
	}
	for i, label := range c.Labels {
		floats.AddScaled(c.means[label], 1/sizes[label], c.points[i])
	}
}

// Overlapping finds the two clusters that look most like the halves of one, if any do.
func (c *Clusters) Overlapping() (a, b int, found bool) {
	// The halves of a normal cluster have a separation of 1.3, and those of a uniform one 1.7.
	least := 1.7
	members := make([][][]float64, len(c.means))
	for i, label := range c.Labels {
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
