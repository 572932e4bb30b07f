package literal

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestParseNumber(t *testing.T) {
	no := math.NaN()
	for text, want := range map[string][2]float64{
		"-1.5e3": {-1500, no}, "+.5": {0.5, no}, "1.": {1, no}, "1,5": {no, 1.5}, "1,234": {1234, 1.234}, "0,234": {no, 0.234},
		"1.234,5": {no, 1234.5}, "1,23,456.5": {123456.5, no}, "1\u00a0234,5": {no, 1234.5}, "1'234": {1234, 1234},
		"-$12": {-12, -12}, "12 €": {12, 12}, "(12)": {-12, -12}, "45%": {0.45, 0.45},
		"": {no, no}, "-": {no, no}, "1,": {no, no}, "1 2": {no, no}, "--1": {no, no}, "0x10": {no, no}, "1_000": {no, no},
		"$(1,200.50)": {-1200.5, no}, "$ (12)": {-12, -12}, "($12)": {-12, -12}, "(1.200,5) €": {no, -1200.5},
		"(45)%": {-0.45, -0.45}, "(45%)": {-0.45, -0.45}, "12.50-": {-12.5, no}, "$ -": {0, 0}, "R$ 1,5": {no, 1.5},
		"1-": {no, no}, "(-1)": {no, no}, "$1%": {no, no}, "$": {no, no}, "()": {no, no}, "PRICE$1": {no, no},
		"1e": {no, no}, "nan": {no, no}, "1,23,45": {no, no}, "1.2.3": {no, no},
	} {
		got := ParseNumber(text)
		if fmt.Sprint(got.Point, got.Comma) != fmt.Sprint(want[0], want[1]) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func FuzzNumber(f *testing.F) {
	f.Add("-$1,234.5e3")
	f.Add("1.5")
	f.Fuzz(func(t *testing.T, text string) {
		got := ParseNumber(text)
		if want, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(want) &&
			!strings.ContainsAny(text, "xX_") && got.Point != want {
			t.Errorf("%q: got %v, want %v", text, got.Point, want)
		}
	})
}
