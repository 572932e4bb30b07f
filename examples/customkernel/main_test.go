package main

import (
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestItLearns(t *testing.T) { testkit.PrintsPercentages(t, main, 1, 8) }
