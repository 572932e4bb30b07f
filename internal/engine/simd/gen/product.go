package main

// tileRows is the height of the product's register tile: two pointers reach six rows by indexed addressing.
const tileRows = 6

// strip multiplies some strips of a, each of up to tileRows rows, by b.
// It reads a by broadcasts, so a may have any strides and is never packed.
// Meanwhile it prefetches from lead bytes past a, and goes on by pace bytes for every four terms of a full tile.
// Or, if a is transposed and its rows lie far apart, it prefetches along each row that it reads.
func strip(p *program) {
	exit, height := p.newLabel("exit"), p.arg("rows")
	for rows := tileRows; rows > 0; rows-- {
		p.unlessBelow(height, rows, func() {
			strips := height // which has served its purpose, and registers are few
			p.loadArg(strips, "strips")
			a, c, ahead := p.arg("a"), p.arg("c"), p.arg("lead")
			p.addInt(ahead, a)
			p.loop(strips, 1, func() {
				p.scope(func() { alongStrip(p, rows, a, p.clone(c), ahead) })
				p.advanceBy(rows, "aRow", a)
				p.advanceBy(rows, "cRow", c)
			})
			p.jump(exit)
		})
	}
	p.label(exit)
}

func alongStrip(p *program, rows int, a, c, ahead integer) {
	// What is left of a row goes in one tile, since a narrow one has too few sums to hide their latency.
	var widths []int
	for width := p.tileVectors; width > 0; width-- {
		widths = append(widths, width)
	}
	cols, b := p.arg("cols"), p.arg("b")
	aRow, aCol, bRow := p.arg("aRow"), p.arg("aCol"), p.arg("bRow")
	p.sweepBy(cols, widths, []integer{b, c}, func(width int) {
		sums := make([]group, rows)
		for i := range sums {
			sums[i] = p.zeros(width)
		}
		p.scope(func() { prefetchTile(p, rows, width, c) })
		p.scope(func() { accumulate(p, sums, p.clone(a), aRow, aCol, p.clone(b), bRow, ahead) })
		flush(p, sums, c)
	})
}

// prefetchTile asks for the result's cache lines, which then arrive while the sums are being made.
func prefetchTile(p *program, rows, width int, c integer) {
	row, cRow := p.clone(c), p.arg("cRow")
	for range rows {
		for offset := 0; offset < width*p.bytes; offset += 64 {
			p.prefetch(at(row).plus(offset))
		}
		p.addInt(row, cRow)
	}
}

// A walk is a way through the terms of a product. The routine's argument of that name chooses one.
type walk int

const (
	anyStrides walk = iota
	farRows         // a is transposed, and its rows lie far apart
	alongRows       // a is not transposed, so constant offsets reach its next terms
)

func accumulate(p *program, sums []group, first, aRow, aCol, b, bRow, ahead integer) {
	const unrolled, sixLines = 4, 384
	a := []integer{first}
	if len(sums) > 3 {
		a = append(a, p.clone(first))
		p.addInt(a[1], aRow)
		p.addScaled(a[1], aRow, 2)
	}
	multiply := func(aOffset int, from address) {
		p.scope(func() {
			row, splats := p.read(from, len(sums[0])), p.group(2)
			for i, sum := range sums {
				// A multiply-add that broadcasts from memory saves an instruction, but Ice Lake then waits for its loads.
				p.splat(splats[i%2], address{a[i/3], aRow, i % 3, aOffset})
				p.do(mulAdd, sum, splats[i%2:][:1], row)
			}
		})
	}
	stepAlongA := func(from address) {
		multiply(0, from)
		for _, pointer := range a {
			p.addInt(pointer, aCol)
		}
	}
	terms := func(w walk) {
		if w != farRows && len(sums[0]) == p.tileVectors {
			p.prefetchFar(at(ahead))
			p.addArg(ahead, "pace")
		}
		for term := range unrolled {
			from := address{base: b, index: bRow, scale: term % 2}
			switch w {
			case anyStrides:
				stepAlongA(from)
			case farRows:
				p.prefetchFar(at(first).plus(sixLines))
				stepAlongA(from)
			case alongRows:
				multiply(term*p.size, from)
			}
			if term%2 == 1 {
				p.addScaled(b, bRow, 2)
			}
		}
		if w == alongRows {
			for _, pointer := range a {
				p.addConst(pointer, unrolled*p.size)
			}
		}
	}
	// One register serves first to choose the walk, and then to count the terms.
	depth, rest := p.arg("walk"), p.newLabel("rest")
	for w := alongRows; w >= anyStrides; w-- {
		p.unlessBelow(depth, int(w), func() {
			p.loadArg(depth, "depth")
			p.loop(depth, unrolled, func() { terms(w) })
			p.jump(rest)
		})
	}
	p.label(rest)
	p.loop(depth, 1, func() {
		stepAlongA(at(b))
		p.addInt(b, bRow)
	})
}

func flush(p *program, sums []group, c integer) {
	cRow := p.arg("cRow")
	eachRow := func(body func(at address, sum group)) {
		row := p.clone(c)
		for _, sum := range sums {
			p.scope(func() { body(at(row), sum) })
			p.addInt(row, cRow)
		}
	}
	p.unlessBelow(p.arg("keep"), 1, func() {
		eachRow(func(a address, sum group) { p.do(add, sum, sum, p.read(a, len(sum))) })
	})
	eachRow(p.write)
}
