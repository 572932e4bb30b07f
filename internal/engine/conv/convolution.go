package conv

import (
	"math/bits"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A Convolution is the shape of a kernel convolution whose kernel is a function of inner products.
type Convolution struct {
	compute.Images
	compute.Window
	Outputs int // channels
	// Homogeneous takes the place of a map: (p + ℓ)² / ℓ for a product p, where ℓ is its patch's length.
	Homogeneous bool
	// Pooled keeps the largest value of each 2×2 square.
	Pooled bool
}

// products returns the shape of the inner products of this many images.
func (c Convolution) products(count int) compute.Images {
	return compute.Images{Count: count, Channels: c.Outputs, Height: c.Positions(0, c.Height), Width: c.Positions(1, c.Width)}
}

// Result returns the shape of the output for this many images.
func (c Convolution) Result(count int) compute.Images { return c.pool(c.products(count)) }

// pool returns the shape of the output that some products give.
func (c Convolution) pool(shape compute.Images) compute.Images {
	if c.Pooled {
		shape.Height, shape.Width = shape.Height/2, shape.Width/2
	}
	return shape
}

// bandTiles is about how many tiles go through each matrix product: enough to pay for reading the filters.
const bandTiles = 48

func (c Convolution) tilesAlong(axis int) int {
	return simd.CeilDiv(c.Positions(axis, [2]int{c.Height, c.Width}[axis]), side)
}

func (c Convolution) tiles() int { return c.Count * c.tilesAlong(0) * c.tilesAlong(1) }

// Tiled reports whether Winograd's method pays. A [Convolver] is then faster than a [compute.Pairs].
func (c Convolution) Tiled() bool {
	return suitsWinograd(c.Window) && c.tiles() >= bandTiles/2 && c.Outputs >= 16 && c.Outputs%8 == 0 &&
		(c.Channels > fewChannels || c.Homogeneous && c.Size[0] == 3)
}

// staged reports whether the images are too small, and too few, to make a band of tiles for each of many cores.
func (c Convolution) staged() bool {
	const mostTiles = 4 // of an image
	return c.Tiled() && c.tiles() <= mostTiles*c.Count && c.tiles() < parallel.Many*bandTiles
}

// slidingImages is the fewest images that fill a vector under the sliding method.
const slidingImages = 8

// Slides reports whether the sliding method is faster than both Winograd's and a [compute.Pairs].
func (c Convolution) Slides() bool {
	const mostTiledChannels, mostWeights = 8, 64 << 10
	leftOver := c.Count % slidingImages // each of which costs as much as several others
	if c.Homogeneous || !suitsSliding(c.Window) || c.Count < 16*max(1, leftOver) {
		return false
	}
	if c.Tiled() {
		return c.Channels <= mostTiledChannels // so few cannot pay for the transforms
	}
	return c.Pooled && c.patchSize()*c.Outputs <= mostWeights
}

// fewChannels is the most that a picture has. A gradient is seldom wanted for those.
const fewChannels = 4

// paddedChannels is the number of input channels in a sheet: whole vectors, or the input's gradient would be slow.
func (c Convolution) paddedChannels() int {
	if c.Channels <= fewChannels || c.Slides() {
		return c.Channels
	}
	return simd.RoundUp(c.Channels, 8)
}

func (c Convolution) patchSize() int { return c.Channels * c.Taps() }

// blocking returns the number of images in a sheet, and of lines of products in a band.
// A sheet should fill a band, and one of its pixels many vectors, if its elements then still fit in the room.
func (c Convolution) blocking(room int) (group, lines int) {
	const leastDepth, wantedDepth = 24, 256
	const fewGroups = 8
	if c.Slides() {
		return slidingImages * min(2, max(1, c.Count/slidingImages/fewGroups)), 2
	}
	down, across := c.tilesAlong(0), c.tilesAlong(1)
	if c.staged() {
		return simd.CeilDiv(c.Count, parallel.Many), side * down
	}
	fitting := room / max(c.Elements()/c.Count, c.Result(1).Elements())
	group = max(
		simd.CeilDiv(bandTiles, down*across),
		min(simd.CeilDiv(wantedDepth, c.Channels), fitting, c.Count/parallel.Many),
		min(simd.CeilDiv(leastDepth, c.Channels), 8),
	)
	group = 1 << (bits.Len(uint(group*3/2)) - 1) // the nearest power of two, which divides the usual batches
	group = min(group, simd.CeilDiv(c.Count, 2))
	bands := simd.CeilDiv(down, simd.CeilDiv(bandTiles, across*group))
	return group, side * simd.CeilDiv(down, bands)
}
