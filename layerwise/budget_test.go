package layerwise_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/host"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
)

// uncached returns the stages that warn of features for which there is no room, and the most bytes that one asks.
func uncached(t *testing.T, memory int64) (stages []string, more int64) {
	advice := regexp.MustCompile(`raise Memory by (\S+) GiB`)
	fit(t, twoLayers(nil), layerwise.Options{Memory: memory, Progress: func(p layerwise.Progress) {
		if found := advice.FindStringSubmatch(p.Warning); found != nil {
			gibibytes, err := strconv.ParseFloat(found[1], 64)
			testkit.Must(t, err)
			stages, more = append(stages, p.Stage), max(more, int64(gibibytes*(1<<30)))
		}
	}})
	return stages, more
}

func TestFeaturesThatDoNotFitAreSaidWithWhatWouldHoldThem(t *testing.T) {
	stages, more := uncached(t, 1)
	if !slices.Contains(stages, "layer 1") {
		t.Fatalf("only %v warned", stages)
	}
	if stages, _ = uncached(t, 1+more); stages != nil {
		t.Errorf("with %d bytes more, %v still warn", more, stages)
	}
}

func TestAStackRefusesAStageThatDoesNotFit(t *testing.T) {
	stack, err := layerwise.NewStack(rings, layerwise.Options{})
	testkit.Must(t, err)
	defer stack.Close()
	wide := nodes.Parallel{&nodes.Expansion{Width: 2}, nodes.Sequence{&nodes.Dense{Width: 1 << 30}}}
	_, err = stack.Hidden(t.Context(), layerwise.Stage{Layers: []nodes.Layer{wide}}, nil, nil)
	testkit.Fails(t, err, "training needs Memory", fmt.Sprintf("not %.3g GiB", float64(host.Budget())/(1<<30)))
}
