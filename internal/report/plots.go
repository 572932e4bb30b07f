package report

import (
	"fmt"
	"html/template"
	"image"
	"image/color"
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/random"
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
	Dots        *dotPlot // in place of the SVG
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
		figures[i] = figure{Title: c.title, Note: c.note, SVG: template.HTML("<svg" + element)}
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

// drawCurves draws some named lines over x, and leaves room for their legend.
func drawCurves(p *plot.Plot, x []float64, curves []curve) error {
	addGrid(p)
	for _, c := range curves {
		line, err := addLine(p, x, c.values, c.colour)
		if err != nil {
			return err
		}
		p.Legend.Add(c.name, line)
	}
	p.Y.Max += (p.Y.Max - p.Y.Min) / 4
	return nil
}

// drawLearning marks the epoch whose weights were kept, if that is above 0.
func drawLearning(p *plot.Plot, axis string, curves []curve, kept int) error {
	p.X.Label.Text, p.Y.Label.Text = "epoch", axis
	p.X.Tick.Marker = plot.TickerFunc(func(low, high float64) []plot.Tick { return roundTicks(low, high, 1, 6) })
	err := drawCurves(p, counting(len(curves[0].values)), curves)
	if kept > 0 {
		ends := plotter.XYs{{X: float64(kept), Y: p.Y.Min}, {X: float64(kept), Y: p.Y.Max - (p.Y.Max-p.Y.Min)/5}}
		dotted := draw.LineStyle{Color: rgb(0x1c2330), Width: 1, Dashes: []vg.Length{2, 2}}
		mark := &plotter.Line{XYs: ends, LineStyle: dotted}
		p.Add(mark)
		p.Legend.Add("kept", mark)
	}
	return err
}

func addGrid(p *plot.Plot) {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, rgb(0xe6e9ee)
	p.Add(grid)
}

// addLine joins some points, and marks them if they are few.
func addLine(p *plot.Plot, x, y []float64, colour color.NRGBA) (*plotter.Line, error) {
	const mostMarked = 30
	line, marks, err := plotter.NewLinePoints(pairs(x, y))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	line.Color, line.Width = colour, 1.5
	p.Add(line)
	if len(x) <= mostMarked {
		marks.GlyphStyle = draw.GlyphStyle{Color: colour, Radius: 2, Shape: draw.CircleGlyph{}}
		p.Add(marks)
	}
	return line, nil
}

// addIdeal adds the line through the origin that a perfect model would keep to.
func addIdeal(p *plot.Plot, slope float64) {
	ideal := plotter.NewFunction(func(x float64) float64 { return slope * x })
	ideal.Color, ideal.Dashes = classColour(1), []vg.Length{4, 3}
	p.Add(ideal)
}

// drawPoints goes in random order, or the last class would cover the others.
func drawPoints(p *plot.Plot, x, y []float64, colours []color.NRGBA) error {
	order, sorted := random.Fixed().Perm(len(x)), pairs(x, y)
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
	drawImage(p, picture)
}

// drawImage keeps the picture's proportions.
func drawImage(p *plot.Plot, picture image.Image) {
	size := picture.Bounds().Size()
	p.HideAxes()
	p.Add(plotter.NewImage(picture, 0, 0, float64(size.X), float64(size.Y)))
	p.X.Padding, p.Y.Padding, p.X.Max, p.Y.Max = 0, 0, float64(max(size.X, size.Y)), float64(max(size.X, size.Y))
}
