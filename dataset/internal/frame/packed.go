package frame

import (
	"slices"

	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/literal"
)

// Packed stores a column's cells end to end, in four bytes each beyond their text.
type Packed struct {
	bytes []byte
	ends  []uint32
	types []cell.Type
}

// Add appends a cell.
func (p *Packed) Add(text string) {
	p.bytes = append(p.bytes, text...)
	p.ends = append(p.ends, uint32(len(p.bytes)))
}

// AddTyped appends a cell with its type. A column takes all its cells in one way.
func (p *Packed) AddTyped(v cell.Value) {
	p.Add(v.Text)
	p.types = append(p.types, v.Type)
}

// Column returns the cells as a frame's column.
func (p *Packed) Column(name string, source *Source) Column {
	c := Column{Name: name, Source: source, Text: p.Unpack, Types: p.types}
	if p.types != nil {
		source.HasNumbers = source.HasNumbers || slices.ContainsFunc(p.types, cell.Type.IsNumber)
		c.Untrimmed, c.Text = p.Unpack, func() []string { return lists.Map(p.Unpack(), literal.Trim) }
	}
	return c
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
