package metrics

import "slices"

// A Point is what comes of taking a row for a class whenever its probability is at least Threshold.
type Point struct{ Threshold, Recall, Precision, FalsePositiveRate float64 }

// Curve returns a class's points, from the highest threshold down. They make its ROC and precision-recall curves.
// It is nil unless the rows are both of that class and of others.
func (t *Tally) Curve(class string) []Point {
	if t.classes == nil || t.classes.named[class] == nil {
		return nil
	}
	return t.classes.named[class].curve(t.loss.weight)
}

func (c *class) curve(total float64) (points []Point) {
	positives, bins := c.recall.weight, c.ranks.sorted()
	if positives == 0 || positives == total {
		return nil
	}
	if len(bins) == 0 { // the model lacks the class, so all rows tie
		bins = []bin{{0, total, positives}}
	}
	var found, taken float64
	points = make([]Point, 0, len(bins))
	for _, b := range slices.Backward(bins) {
		found, taken = found+b.sum, taken+b.weight
		points = append(points, Point{b.at, min(1, found/positives), found / taken, min(1, (taken-found)/(total-positives))})
	}
	return points
}

// areas returns the area under the ROC curve, and the average precision. Following DeLong, that area is the mean
// share of the other class that a row is ranked rightly against, and variance is that of those shares in either class.
func (c *class) areas(total float64) (auc float64, variance [2]float64, averagePrecision float64) {
	var last Point
	for _, p := range c.curve(total) {
		found, passed := p.Recall-last.Recall, p.FalsePositiveRate-last.FalsePositiveRate
		below, above := 1-last.FalsePositiveRate-passed/2, last.Recall+found/2
		auc, averagePrecision = auc+found*below, averagePrecision+found*p.Precision
		variance, last = [2]float64{variance[0] + found*below*below, variance[1] + passed*above*above}, p
	}
	return auc, [2]float64{variance[0] - auc*auc, variance[1] - auc*auc}, averagePrecision
}
