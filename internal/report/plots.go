package report

import (
	"fmt"
	"html/template"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A chart is a figure that is yet to be drawn. Only its title and note may hold a user's text.
type chart struct {
	title, note string
	draw        func(*plot.Plot) error
}

type figure struct {
	Title, Note string
	SVG         template.HTML
}

func render(charts ...chart) ([]figure, error) {
	const side = 220 * vg.Length(1)
	figures := make([]figure, len(charts))
	for i, c := range charts {
		p := newPlot()
		if err := c.draw(p); err != nil {
			return nil, errors.Wrap(err, c.title)
		}
		canvas := vgsvg.New(side, side)
		p.Draw(draw.New(canvas))
		var file strings.Builder
		if _, err := canvas.WriteTo(&file); err != nil {
			return nil, errors.Wrap(err, c.title)
		}
		_, element, _ := strings.Cut(file.String(), "<svg")
		figures[i] = figure{c.title, c.note, template.HTML("<svg" + element)}
	}
	return figures, nil
}

func newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor, p.Legend.Top, p.Legend.Padding = nil, true, 3
	styles := []*text.Style{&p.Legend.TextStyle}
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Tick.Marker = rgb(0xb4bcc8), rgb(0xb4bcc8), 3, plot.TickerFunc(shortTicks)
		styles = append(styles, &axis.Label.TextStyle, &axis.Tick.Label)
	}
	for _, style := range styles {
		style.Font.Variant, style.Font.Size, style.Color = "Sans", 9, rgb(0x566070)
	}
	return p
}

// shortTicks marks up to six round values, or fewer if their labels are long.
func shortTicks(low, high float64) []plot.Tick {
	ticks := roundTicks(low, high, 0, 6)
	if slices.ContainsFunc(ticks, func(tick plot.Tick) bool { return len(tick.Label) > 5 }) {
		return roundTicks(low, high, 0, 4)
	}
	return ticks
}

func roundTicks(low, high, smallestStep float64, most int) []plot.Tick {
	finest := (high - low) / float64(most)
	step := math.Pow(10, math.Floor(math.Log10(finest)))
	for _, factor := range []float64{2, 2.5, 2} {
		if step < finest {
			step *= factor
		}
	}
	step = max(step, smallestStep)
	var ticks []plot.Tick
	for i := range most + 1 {
		if value := (math.Ceil(low/step) + float64(i)) * step; value <= high {
			ticks = append(ticks, plot.Tick{Value: value, Label: fmt.Sprintf("%.7g", value)})
		}
	}
	return ticks
}

// counting returns 1, 2, … n.
func counting(n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(i + 1)
	}
	return values
}

func pairs(x, y []float64) plotter.XYs {
	points := make(plotter.XYs, len(x))
	for i := range points {
		points[i] = plotter.XY{X: x[i], Y: y[i]}
	}
	return points
}

type curve struct {
	name   string
	colour color.NRGBA
	values []float64
}

func drawCurves(p *plot.Plot, axis string, curves []curve) error {
	const mostMarkedEpochs = 30
	p.X.Label.Text, p.Y.Label.Text = "epoch", axis
	p.X.Tick.Marker = plot.TickerFunc(func(low, high float64) []plot.Tick { return roundTicks(low, high, 1, 6) })
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, rgb(0xe6e9ee)
	p.Add(grid)
	for _, c := range curves {
		line, marks, err := plotter.NewLinePoints(pairs(counting(len(c.values)), c.values))
		if err != nil {
			return errors.WithStack(err)
		}
		line.Color, line.Width = c.colour, 1.5
		p.Add(line)
		p.Legend.Add(c.name, line)
		if len(c.values) <= mostMarkedEpochs {
			marks.GlyphStyle = draw.GlyphStyle{Color: c.colour, Radius: 2, Shape: draw.CircleGlyph{}}
			p.Add(marks)
		}
	}
	return nil
}

// drawPoints goes in random order, or the last class would cover the others.
func drawPoints(p *plot.Plot, x, y []float64, colours []color.NRGBA) error {
	order, sorted := rand.New(rand.NewPCG(0, 0)).Perm(len(x)), pairs(x, y)
	shuffled := make(plotter.XYs, len(order))
	for i, row := range order {
		shuffled[i] = sorted[row]
	}
	scatter, err := plotter.NewScatter(shuffled)
	if err != nil {
		return errors.WithStack(err)
	}
	scatter.GlyphStyleFunc = func(i int) draw.GlyphStyle {
		return draw.GlyphStyle{Color: colours[order[i]], Radius: 1.4, Shape: draw.CircleGlyph{}}
	}
	p.Add(scatter)
	return nil
}

// drawKernelMatrix shows evenly spaced rows of gram, with their colours along its top and left edges.
func drawKernelMatrix(p *plot.Plot, gram *mat.Dense, colours []color.NRGBA) {
	const fewestPixels, mostPixels, band, margin = 120, 200, 5, 7
	side, peak := max(fewestPixels, min(len(colours), mostPixels)), gram.At(0, 0)
	row := func(pixel int) int { return pixel * len(colours) / side }
	picture := image.NewNRGBA(image.Rect(0, 0, margin+side, margin+side))
	for i := range side {
		for j := range side {
			picture.SetNRGBA(margin+j, margin+i, ramp(gram.At(row(i), row(j))/peak))
		}
		for across := range band {
			picture.SetNRGBA(across, margin+i, colours[row(i)])
			picture.SetNRGBA(margin+i, across, colours[row(i)])
		}
	}
	p.HideAxes()
	p.X.Padding, p.Y.Padding = 0, 0
	p.Add(plotter.NewImage(picture, 0, 0, 1, 1))
}
