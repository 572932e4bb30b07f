package compute

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

const (
	// cacheBytes is the most that one op keeps between its forward and backward passes.
	cacheBytes = 64 << 20
	// cacheDims is the length of row from which reading a product back beats computing it again.
	cacheDims = 48
	// nearBytes is as much as the last cache is likely to hold. Within that, reading an exponential back pays at any length.
	nearBytes = 16 << 20
	// pieceCenters is the height of a piece: whole strips of the product, and whole vectors when transposed.
	pieceCenters = 96
	// MapCost is what a map costs for one pair, in multiply-adds.
	MapCost = 24
)

// Pairs evaluates a map of every pair of a centre and a row, one cache-sized piece at a time.
// It keeps its buffers, so one Pairs serves one goroutine and allocates only on first use.
//
// A piece is laid out with centres down and rows across. Vectors then run along the rows, so the
// centres, and the outputs of an expansion, may be any number without padding.
type Pairs[T simd.Float] struct {
	Map     Map[T]
	Source  Source[T]
	Centers *Centers[T]

	rows, blockRows, tileRows int

	folding
	points           simd.Matrix[T] // the centres, sorted by fold
	sorted, unsorted []T

	cached  bool
	cache   []T // the map's arguments, or an exponential's values, tile after tile
	workers []*worker[T]

	rowGrads, centerGrads, centerSums parallel.Sums[T]

	broad broadRows[T]
}

// A worker is one thread's view of its tile, and its buffers.
type worker[T simd.Float] struct {
	simd    simd.Routines[T]
	columns simd.Matrix[T]  // the tile's rows, one to a column
	rows    simd.Matrix[T]  // the same, one to a row and padded to whole vectors
	packed  packedFactor[T] // in place of columns, if the rows are broad
	norms   []T
	holds   int        // one more than the index of the tile that is packed, or 0
	loaded  int        // how many columns the last tile of this pass had
	shard   int        // which partial sum over rows it adds to
	offsets []int      // of a patch's pixels
	corners []int      // of an image's channels, once padded
	inner   *worker[T] // for a head that has pairs of its own

	columnsBuffer, rowsBuffer, image, imageGrad []T
	args, values, spare, upstream, columnGrads  []T
	near, ones, rowSums, columnSums             []T
	head, headRows, flipped                     []T
}

func (p *Pairs[T]) blocks() int        { return simd.CeilDiv(p.rows, p.blockRows) }
func (p *Pairs[T]) tilesPerBlock() int { return simd.CeilDiv(p.blockRows, p.tileRows) }
func (p *Pairs[T]) tiles() int         { return p.blocks() * p.tilesPerBlock() }
func (p *Pairs[T]) pieces() int        { return simd.CeilDiv(p.Centers.points.Rows, pieceCenters) }
func (p *Pairs[T]) tileWidth() int     { return simd.RoundUp(p.tileRows, simd.For[T]().Lanes()) }

func (p *Pairs[T]) work(h Head[T]) int {
	points := p.Centers.points
	return p.rows * (points.Rows*(points.Cols+h.cost()+MapCost) + 16*points.Cols)
}

func (p *Pairs[T]) eachTile(w *worker[T], fromBlock, toBlock int, visit func(tile)) {
	index := fromBlock * p.tilesPerBlock()
	for block := fromBlock; block < toBlock; block++ {
		end := min(p.rows, (block+1)*p.blockRows)
		for first := block * p.blockRows; first < end; first += p.tileRows {
			count := min(p.tileRows, end-first)
			visit(tile{index, first, count, simd.RoundUp(count, w.simd.Lanes())})
			index++
		}
	}
}

func (p *Pairs[T]) eachPiece(from, to int, visit func(first int, centers simd.Matrix[T])) {
	points := p.points
	for first := from * pieceCenters; first < min(points.Rows, to*pieceCenters); first += pieceCenters {
		visit(first, points.Band(first, min(pieceCenters, points.Rows-first)))
	}
}

func (p *Pairs[T]) run(tasks, work int, task func(w *worker[T], task int)) {
	n := parallel.Threads(tasks, work)
	for len(p.workers) < n {
		p.workers = append(p.workers, &worker[T]{simd: simd.For[T]()})
	}
	for _, w := range p.workers {
		for ; w != nil; w = w.inner {
			w.loaded, w.holds = 0, 0
		}
	}
	parallel.Run(n, tasks, func(thread, i int) { task(p.workers[thread], i) })
}

// Forward hands every value to h. If a backward pass is to follow, it keeps what pays to keep.
func (p *Pairs[T]) Forward(h Head[T], backwardFollows bool) {
	points := p.Centers.points
	p.fold()
	p.broad.rows = p.broadSource()
	tileRows := max(128, 16*simd.For[T]().Lanes())
	want := max(64, min(tileRows+p.overhang()*3/2, tileRows+80, PanelBytes()/simd.Size[T]()/p.depth(points.Cols))) &^ 15
	p.rows, p.blockRows, p.tileRows = p.Source.cut(want)
	size := p.tiles() * p.tileWidth() * points.Rows
	pays := points.Cols >= cacheDims && size*simd.Size[T]() <= cacheBytes || p.Map.rate != 0 && size*simd.Size[T]() <= nearBytes
	p.cached = backwardFollows && pays && (p.Map.Apply != nil || h.readsValues())
	if p.cached {
		simd.Resize(&p.cache, size)
	}
	if out, stores := h.(*Planes[T]); stores && p.multiplyInto(out) {
		return
	}
	// No sum depends on this cut, so it may follow the number of threads.
	shards, threads := 1, parallel.Threads(p.blocks()*p.pieces(), p.work(h))
	if h.start(p, threads) && threads > 1 {
		shards = min(p.pieces(), simd.CeilDiv(4*threads, p.blocks()))
	}
	p.run(p.blocks()*shards, p.work(h), func(w *worker[T], task int) {
		from, to := parallel.Share(p.pieces(), task%shards, shards)
		p.eachTile(w, task/shards, task/shards+1, func(t tile) {
			p.hold(w, t)
			p.eachPiece(from, to, func(first int, centers simd.Matrix[T]) {
				wanted := first+centers.Rows > h.skips(t)
				if !wanted && !p.cached { // the backward pass reads every piece
					return
				}
				args := p.arguments(w, t, first, centers)
				if !wanted && p.Map.rate == 0 { // only an exponential's values are cached
					return
				}
				if values, _, _ := p.apply(w, args, false); wanted {
					h.take(w, t, first, values)
				}
			})
		})
	})
	h.finish(p)
}

// hold loads a tile, unless the worker has it from its last task.
func (p *Pairs[T]) hold(w *worker[T], t tile) {
	if w.holds != t.index+1 {
		p.load(w, t, false)
		w.holds = t.index + 1
	}
}

// load packs a tile into w.columns, and on request into w.rows.
func (p *Pairs[T]) load(w *worker[T], t tile, wantRows bool) {
	if p.broad.rows != nil {
		p.loadBroad(w, t)
		return
	}
	c := p.Centers
	depth, count := p.depth(c.dims), t.count+p.overhang()
	dims := depth + c.points.Cols - c.dims
	w.columns = simd.Reuse(&w.columnsBuffer, dims, t.width+p.overhang())
	w.rows = simd.Reuse(&w.rowsBuffer, count, simd.RoundUp(dims, w.simd.Lanes()))
	clear(simd.Resize(&w.norms, t.width))
	transposed := p.Source.load(w, t, p.folding, c.origin)
	if dims > depth {
		copy(w.columns.Row(depth), simd.Ones(&w.ones, count)) // they meet the phases
	}
	if w.loaded != count { // otherwise the tile before left zeros there
		w.columns.ClearFrom(count)
		w.loaded = count
	}
	if wantRows && !transposed {
		w.simd.Transpose(w.rows.Left(dims), w.columns.Left(count)) // nothing writes the padding, so it stays zero
	}
}

// place returns where a piece's arguments go: the cache, or the worker's buffer.
func (p *Pairs[T]) place(w *worker[T], t tile, first, count int) simd.Matrix[T] {
	if !p.cached {
		return simd.Reuse(&w.args, count, t.width)
	}
	return simd.Dense(p.cache[t.index*p.tileWidth()*p.Centers.points.Rows+first*t.width:], count, t.width)
}

// arguments computes a piece's inner products or squared distances.
func (p *Pairs[T]) arguments(w *worker[T], t tile, first int, centers simd.Matrix[T]) simd.Matrix[T] {
	args := p.place(w, t, first, centers.Rows)
	if p.broad.rows != nil {
		w.packed.multiply(args, centers.N(), 0, false)
	} else {
		p.each(p.Centers.dims, centers.Cols, func(first, count, column int) {
			w.simd.Product(args, centers.Sub(0, first, centers.Rows, count).N(), w.columns.Sub(0, column, count, t.width), first > 0)
		})
	}
	if !p.Map.radial {
		return args
	}
	// A distance this small beside the norms has lost too many digits, and is measured directly.
	const tolerance = 1.0 / 1024
	near := simd.Resize(&w.near, centers.Rows)
	w.simd.Distances(args, p.Centers.norms[first:], w.norms, near, tolerance)
	for i, count := range near {
		if count == 0 {
			continue
		}
		difference, row := simd.Resize(&w.spare, centers.Cols), args.Row(i)[:t.count]
		for j := 0; j < len(row) && count > 0; j++ {
			if row[j] == 0 {
				count--
				w.simd.Combine(difference, 1, centers.Row(i), -1, w.rows.Row(j))
				row[j] = w.simd.Dot(difference, difference)
			}
		}
	}
	return args
}

func (p *Pairs[T]) apply(w *worker[T], args simd.Matrix[T], sloped bool) (values simd.Matrix[T], slope []T, factor T) {
	if p.Map.Apply == nil {
		return args, nil, 1
	}
	values = args
	if p.cached && p.Map.rate == 0 {
		values = simd.Reuse(&w.values, args.Rows, args.Cols)
	}
	slope, factor = p.Map.Apply(values.Data, simd.Resize(&w.spare, len(args.Data)), args.Data, sloped)
	return values, slope, factor
}
