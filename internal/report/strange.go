package report

import (
	"fmt"

	"github.com/mercer/mercer/internal/engine/dense"
	"gonum.org/v1/plot"
)

// strange shows the rows that are least like training's, and what setting them aside would gain.
type strange struct {
	Share   string
	Drifted bool
	Moved   []string
	Figures []figure
	Rows    *gallery
}

// newStrange returns nil for a model that has no novelty.
func newStrange(data *scored) (s *strange, err error) {
	if data.novelties == nil {
		return nil, nil
	}
	order := dense.GreatestFirst(data.novelties)
	s = &strange{Share: data.strangeShare(), Drifted: data.drift.Found(), Moved: data.drift.Moved()}
	if s.Figures, err = render(setAside(data, order)); err != nil {
		return nil, err
	}
	s.Rows, err = newGallery(data, order, "novelty", data.novelties)
	return s, err
}

func (s *scored) strangeShare() string {
	return fmt.Sprintf("%.1f%%", 100*float64(s.drift.Strange)/float64(s.Len()))
}

// setAside plots the error of the rows that remain, as up to half of them go, the strangest first.
func setAside(data *scored, order []int) chart {
	var shares, errs []float64
	axis, scale := "RMSE of the rest", 1.0
	if data.answers != nil {
		axis, scale = "error of the rest, %", 100
	}
	for share := 0; share <= 50; share += 5 {
		shares, errs = append(shares, float64(share)), append(errs, scale*data.errorOn(order[len(order)*share/100:]))
	}
	return chart{title: "Setting the strangest aside", draw: func(p *plot.Plot) error {
		p.X.Label.Text, p.Y.Label.Text = "rows set aside, %", axis
		addGrid(p)
		_, err := addLine(p, shares, errs, classColour(0))
		p.Y.Min = 0
		return err
	}}
}
