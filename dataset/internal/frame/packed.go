package frame

// Packed stores a column's cells end to end, in four bytes each beyond their text.
type Packed struct {
	bytes []byte
	ends  []uint32
}

// Add appends a cell.
func (p *Packed) Add(cell string) {
	p.bytes = append(p.bytes, cell...)
	p.ends = append(p.ends, uint32(len(p.bytes)))
}

// Unpack returns the cells.
func (p *Packed) Unpack() []string {
	text, cells := string(p.bytes), make([]string, len(p.ends))
	start := uint32(0)
	for i, end := range p.ends {
		cells[i], start = text[start:end], end
	}
	return cells
}

// IsBlank reports whether every cell is empty.
func (p *Packed) IsBlank() bool { return len(p.bytes) == 0 }
