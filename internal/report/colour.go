package report

import (
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/plot/palette"
)

// A legend explains the rows' colours: by class, or from the lowest to the highest value of a target.
type legend struct {
	Classes           []swatch
	Target, Low, High string
	Ramp              []string
}

type swatch struct{ Name, Colour string }

func rampLegend(target string, low, high float64) legend {
	const steps = 24
	l := legend{Target: target, Low: fmt.Sprintf("%.6g", low), High: fmt.Sprintf("%.6g", high)}
	for i := range steps {
		l.Ramp = append(l.Ramp, hex(ramp(float64(i)/(steps-1))))
	}
	return l
}

func rgb(code uint32) color.NRGBA {
	return color.NRGBA{R: uint8(code >> 16), G: uint8(code >> 8), B: uint8(code), A: 255}
}

func hex(c color.NRGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

var firstColours = [...]uint32{0x2f6fd0, 0xf08a1d, 0x2f9e5b, 0xd83a4a, 0x8b5fc9, 0x8a5a3c, 0xea7cc3, 0x66717e, 0xb8b81f, 0x22bccf}

// classColour goes on round the colour wheel by the golden angle, so that neighbours differ.
func classColour(class int) color.NRGBA {
	if class < len(firstColours) {
		return rgb(firstColours[class])
	}
	c := palette.HSVA{H: math.Mod(float64(class)/math.Phi, 1), S: 0.45 + 0.25*float64(class%3), V: 0.9 - 0.3*float64(class%2), A: 1}
	return color.NRGBAModel.Convert(c).(color.NRGBA)
}

// ramp runs from dark blue at 0 to yellow at 1, and grows lighter all the way.
func ramp(at float64) color.NRGBA {
	stops := [...]uint32{0x14183c, 0x2c5490, 0x23968f, 0x74c95e, 0xf7de3b}
	at = max(0, min(1, at)) * float64(len(stops)-1)
	i := min(int(at), len(stops)-2)
	from, to := rgb(stops[i]), rgb(stops[i+1])
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + (at-float64(i))*(float64(b)-float64(a))) }
	return color.NRGBA{R: mix(from.R, to.R), G: mix(from.G, to.G), B: mix(from.B, to.B), A: 255}
}
