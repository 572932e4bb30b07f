package skcn

import (
	"os"
	"strconv"
)

func env(n string, d float64) float64 {
	if v, e := strconv.ParseFloat(os.Getenv(n), 64); e == nil {
		return v
	}
	return d
}
