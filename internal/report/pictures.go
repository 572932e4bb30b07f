package report

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/privacy"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/plot"
	"gorgonia.org/tensor"
)

// pictureOf shows three channels of a row as colours, and of any other number the first. Values beyond 0 and 1 widen the scale.
func pictureOf(row *tensor.Dense, shape []int) image.Image {
	values := dense.Float64s(dense.As(tensor.Float64, row))
	picture, plane := image.NewNRGBA(image.Rect(0, 0, shape[2], shape[1])), shape[1]*shape[2]
	low, high := min(0, slices.Min(values)), max(1, slices.Max(values))
	for at := range plane {
		level := func(channel int) uint8 {
			if shape[0] != 3 {
				channel = 0
			}
			return uint8(255*(values[channel*plane+at]-low)/(high-low) + 0.5)
		}
		picture.SetNRGBA(at%shape[2], at/shape[2], color.NRGBA{level(0), level(1), level(2), 255})
	}
	return picture
}

func pictureChart(title, note string, picture image.Image) chart {
	return chart{title, note, func(p *plot.Plot) error {
		drawImage(p, picture)
		return nil
	}}
}

// Highlight draws a picture in grey, with orange on the patches that raise its prediction and blue on those that lower it.
// The greatest reason comes first. A small picture is enlarged.
func Highlight(row *tensor.Dense, shape []int, reasons []model.Reason) image.Image {
	const side, strongest = 256, 190
	plain, zoom := pictureOf(row, shape), max(1, side/max(shape[1], shape[2]))
	picture := image.NewNRGBA(image.Rect(0, 0, zoom*shape[2], zoom*shape[1]))
	for y := range picture.Rect.Dy() {
		for x := range picture.Rect.Dx() {
			picture.Set(x, y, color.GrayModel.Convert(plain.At(x/zoom, y/zoom)))
		}
	}
	for _, r := range reasons {
		tint := classColour(0)
		if r.Contribution > 0 {
			tint = classColour(1)
		}
		tint.A = uint8(strongest * math.Abs(r.Contribution/cmp.Or(reasons[0].Contribution, 1)))
		draw.Draw(picture, image.Rectangle{r.Patch.Min.Mul(zoom), r.Patch.Max.Mul(zoom)}, image.NewUniform(tint), image.Point{}, draw.Over)
	}
	return picture
}

// drawPatches shows which parts mattered in a few pictures, which have different answers as far as can be.
// It is nil for a table, and where the model has no background and the pictures are too few to make one.
func drawPatches(ctx context.Context, m *model.Model, data *scored) (_ []figure, err error) {
	const shown = 6
	shape := m.Spec().Shape
	if len(shape) != 3 {
		return nil, nil
	}
	if m.Spec().Background == nil {
		if len(privacy.Distinct(data.X, data.shuffled, nil)) < privacy.Crowd {
			return nil, nil
		}
		if m, err = m.WithBackground(data.Set); err != nil {
			return nil, err
		}
	}
	rows, turns := slices.Clone(data.sample(maxSampledRows)), map[int]int{}
	for _, alike := range dense.Members(dense.Pick(data.answers, rows)) {
		for turn, at := range alike {
			turns[rows[at]] = turn
		}
	}
	slices.SortStableFunc(rows, func(a, b int) int { return turns[a] - turns[b] })
	x := dense.Select(data.X, rows[:min(len(rows), shown)])
	explanations, err := m.Explain(ctx, x)
	if err != nil {
		return nil, err
	}
	var charts []chart
	for i, e := range explanations {
		actual, answer := data.answer(rows[i])
		charts = append(charts, pictureChart(fmt.Sprint("row ", data.places[rows[i]]+1), actual+", taken for "+answer, Highlight(dense.Rows(x, i, i+1), shape, e.Reasons)))
	}
	return render(charts...)
}
