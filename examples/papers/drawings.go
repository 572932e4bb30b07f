package main

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"
)

// These images are made again from the appendix of Duan et al. It leaves out the sizes and odds, so those are ours.

const side = 28

// box returns a rectangle whose sides differ by at least gap and whose area suits, and 1 if it is wider than high.
func box(rng *rand.Rand, shortest, gap int, suits func(area int) bool) (r image.Rectangle, class int) {
	for {
		w, h := shortest+rng.IntN(side-shortest+1), shortest+rng.IntN(side-shortest+1)
		if max(w-h, h-w) < gap || !suits(w*h) {
			continue
		}
		if w > h {
			class = 1
		}
		return image.Rect(0, 0, w, h).Add(image.Pt(rng.IntN(side-w+1), rng.IntN(side-h+1))), class
	}
}

func pixel(at int) image.Point { return image.Pt(at%side, at/side) }

// outline draws a rectangle's border.
func outline(pixels []float32, _ int, rng *rand.Rand) int {
	r, class := box(rng, 3, 3, func(int) bool { return true })
	for at := range pixels {
		if pixel(at).In(r) && !pixel(at).In(r.Inset(1)) {
			pixels[at] = 1
		}
	}
	return class
}

// collage fills a rectangle from one of some colour photographs of 32×32, in grey, and the rest from another.
func collage(photos []float32) drawing {
	const width, plane = 32, 32 * 32
	return func(pixels []float32, _ int, rng *rand.Rand) int {
		r, class := box(rng, 10, 5, func(area int) bool { return 4*area >= side*side && 4*area <= 3*side*side })
		inside, outside := rng.IntN(len(photos)/(3*plane)), rng.IntN(len(photos)/(3*plane))
		for at := range pixels {
			p, photo := pixel(at), outside
			if p.In(r) {
				photo = inside
			}
			colours := photos[photo*3*plane+(p.Y+2)*width+p.X+2:]
			pixels[at] = (colours[0] + colours[plane] + colours[2*plane]) / 3
		}
		return class
	}
}

// region draws a union of two to four convex regions that is plainly not convex or, as class 1,
// a convex region about as large as such a union, so that brightness does not give the class away.
func region(pixels []float32, index int, rng *rand.Rand) int {
	for !dented(pixels, rng) {
		clear(pixels)
		for range 2 + rng.IntN(3) {
			whiten(pixels, convexRegion(rng, 10, len(pixels)/2))
		}
	}
	if index%2 == 1 {
		area := len(white(pixels))
		clear(pixels)
		whiten(pixels, convexRegion(rng, area*9/10, area*11/10))
	}
	return index % 2
}

// convexRegion returns the pixels in an intersection of random half-planes.
func convexRegion(rng *rand.Rand, fewest, most int) (inside []int) {
	const lastPlane = 0.2
	for len(inside) < fewest || len(inside) > most {
		inside = span(0, side*side)
		for more := true; more && len(inside) >= fewest; more = rng.Float64() > lastPlane {
			sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
			offset := side * (rng.Float64()*cos + rng.Float64()*sin)
			inside = slices.DeleteFunc(inside, func(at int) bool { return float64(pixel(at).X)*cos+float64(pixel(at).Y)*sin < offset })
		}
	}
	return inside
}

func whiten(pixels []float32, places []int) {
	for _, at := range places {
		pixels[at] = 1
	}
}

func white(pixels []float32) (points []image.Point) {
	for at, value := range pixels {
		if value > 0 {
			points = append(points, pixel(at))
		}
	}
	return points
}

// dented reports whether, of 100 random pairs of white pixels, one has only black around its midpoint.
func dented(pixels []float32, rng *rand.Rand) bool {
	points := white(pixels)
	for try := 0; try < 100 && points != nil; try++ {
		sum := points[rng.IntN(len(points))].Add(points[rng.IntN(len(points))])
		if between(pixels, float64(sum.X)/2, float64(sum.Y)/2) == 0 {
			return true
		}
	}
	return false
}

// between interpolates an image, which is black beyond its edges.
func between(pixels []float32, x, y float64) (value float32) {
	for _, column := range []float64{math.Floor(x), math.Floor(x) + 1} {
		for _, line := range []float64{math.Floor(y), math.Floor(y) + 1} {
			if min(column, line) >= 0 && max(column, line) < side {
				value += pixels[int(line*side+column)] * float32((1-math.Abs(x-column))*(1-math.Abs(y-line)))
			}
		}
	}
	return value
}

// turn draws src turned about its centre by a fraction of a circle.
func turn(dst, src []float32, fraction float64) {
	const centre = (side - 1) / 2.0
	sin, cos := math.Sincos(2 * math.Pi * fraction)
	for at := range dst {
		x, y := float64(pixel(at).X)-centre, float64(pixel(at).Y)-centre
		dst[at] = between(src, centre+x*cos+y*sin, centre-x*sin+y*cos)
	}
}
