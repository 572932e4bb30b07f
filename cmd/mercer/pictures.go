package main

import (
	"fmt"
	"image"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
)

// A sizeFlag is a width and a height, written as 96x64, or as 64 for a square.
type sizeFlag image.Point

func (s *sizeFlag) Type() string { return "size" }

func (s *sizeFlag) String() string {
	if *s == (sizeFlag{}) {
		return ""
	}
	return fmt.Sprintf("%dx%d", s.X, s.Y)
}

func (s *sizeFlag) Set(text string) error {
	width, height, both := strings.Cut(strings.NewReplacer("X", "x", "×", "x").Replace(text), "x")
	if !both {
		height = width
	}
	x, errX := strconv.Atoi(width)
	y, errY := strconv.Atoi(height)
	if errX != nil || errY != nil || min(x, y) < 1 {
		return errors.New("give a side in pixels, such as 64, or a width and a height, such as 96x64")
	}
	*s = sizeFlag{X: x, Y: y}
	return nil
}

// modelAndPictures lets a command take several pictures in place of its one DATA.
func modelAndPictures(cmd *cobra.Command, args []string) error {
	return arguments(max(2, len(args)))(cmd, args)
}
