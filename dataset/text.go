package dataset

import (
	"cmp"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/privacy"
	"gonum.org/v1/gonum/floats"
)

// A bag is the coding of text by which words, or tags, it has. The schema holds only their hashes.
type bag struct {
	item  string
	split func(string) []string
}

// hashes returns those of a cell's items, each once. They are short enough for many words to share one.
func (b bag) hashes(text string) []uint32 {
	const bits = 22
	hashes := lists.Map(b.split(text), func(item string) uint32 { return crc32.ChecksumIEEE([]byte(item)) & (1<<bits - 1) })
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// fit keeps the items that a crowd of rows have. A rarer one could be a person's name.
func (b bag) fit(_ *reader, col *Column, c *infer.Cells) error {
	const most = 1 << 14
	uses := map[uint32]int{}
	for text, rows := range c.Uses() {
		for _, hash := range b.hashes(text) {
			uses[hash] += rows
		}
	}
	maps.DeleteFunc(uses, func(_ uint32, rows int) bool { return rows < privacy.Crowd })
	col.Hashes = slices.SortedFunc(maps.Keys(uses), func(a, b uint32) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) })
	if col.Hashes = col.Hashes[:min(len(uses), most)]; len(uses) == 0 {
		col.Kind = KindIgnored
		c.Warn("%s is left out: none of its %ss is in %d rows", c.Subject(), b.item, privacy.Crowd)
	}
	return nil
}

func (b bag) encode(r *reader, col *Column, c *infer.Cells, x []float32, stride int) error {
	features := r.hashed[col.Name]
	for i := range c.Values {
		hashes, known := b.hashes(c.Category(i)), false
		for _, hash := range hashes {
			if feature, ok := features[hash]; ok {
				x[i*stride+feature], known = 1, true
			}
		}
		if r.Later && len(hashes) > 0 && !known {
			r.notesOn(c).unknown++
		}
	}
	return nil
}

func (b bag) describe(_ *Column, features []float64) string {
	return "(" + phrase.Count(int(floats.Sum(features)), "known "+b.item) + ")"
}

// trimBags drops the rarest words, until the bags take no more than 1 GiB or a quarter of the memory.
func (r *reader) trimBags(columns []binding, rows int) {
	const fewest = 64
	bags := ofKind(columns, KindText, KindTags)
	for _, b := range bags {
		room := int(min(1<<30, r.Memory/4)) / frame.FloatBytes / rows / len(bags)
		if room = max(fewest, room); len(b.Hashes) > room {
			r.Warn("%s: %s keeps only the commonest %d of its %d words, for their features to fit in memory", r.Path, phrase.Column(b.Name), room, len(b.Hashes))
			b.Hashes = b.Hashes[:room]
		}
	}
}
