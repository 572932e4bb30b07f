// Adapt trains a network on upright digits, and adapts it to slanted ones that have no labels.
// nodes.MMD draws the hidden features of the two kinds together.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const batch, classes = 128, 10

func main() {
	plain, adapted := errorsOf(1)
	fmt.Printf("error on slanted digits: %.1f%% without MMD, and %.1f%% with it\n", 100*plain, 100*adapted)
}

func errorsOf(seed uint64) (plain, adapted float64) {
	data, test, err := pendigits.Load()
	check(err)
	rows := rand.New(rand.NewPCG(seed, 0)).Perm(data.Len())
	source, target, test := data.Select(rows[:3500]), slanted(data.Select(rows[3500:7000])), slanted(test)
	errorOf := func(weight float32) float64 {
		wrong, err := fit(source, target, weight, seed).Evaluate(context.Background(), test)
		check(err)
		return wrong
	}
	return errorOf(0), errorOf(2)
}

// slanted shears digits in place. A row is eight points of the pen's path, each an x and a y.
func slanted(digits *dataset.Set) *dataset.Set {
	for points, i := digits.X.Float32s(), 0; i < len(points); i += 2 {
		points[i] += 0.8 * points[i+1]
	}
	return digits
}

// fit trains on the source's labels, and on the target's rows alone. weight is that of the MMD in the cost.
func fit(source, target *dataset.Set, weight float32, seed uint64) *model.Model {
	body := nodes.Sequence{&nodes.Standardize{}, &nodes.Dense{Width: 64}, &nodes.ReLU{}, &nodes.Dense{Width: 32}, &nodes.Tanh{}}
	head := &nodes.Dense{Width: classes}
	check(nodes.Sequence{body, head}.Start(source.X, rand.New(rand.NewPCG(seed, 1))))

	must, g := gorgonia.Must, gorgonia.NewGraph()
	input := func(name string, width int) *gorgonia.Node {
		return gorgonia.NewMatrix(g, tensor.Float32, gorgonia.WithShape(batch, width), gorgonia.WithName(name))
	}
	s, x, other, labels := nodes.Training(g, seed), input("source", 16), input("target", 16), input("labels", classes)
	features, otherFeatures := must(s.Apply(x, body)), must(s.Apply(other, body))
	scores := must(s.Apply(features, head))
	gap := must(nodes.MMD(kernel.Sum{kernel.Gaussian{Sigma: 2}, kernel.Gaussian{Sigma: 4}}, features, otherFeatures))
	cost := must(gorgonia.Add(must(nodes.CrossEntropy(scores, labels)), must(gorgonia.Mul(gap, gorgonia.NewConstant(weight)))))

	feed := func(_ int, rows []int) error {
		some, oneHot := source.Select(rows), make([]float32, batch*classes)
		for i, label := range some.Labels {
			oneHot[i*classes+label] = 1
		}
		targets := tensor.New(tensor.WithShape(batch, classes), tensor.WithBacking(oneHot))
		return cmp.Or(gorgonia.Let(x, some.X), gorgonia.Let(labels, targets), gorgonia.Let(other, target.Select(rows).X))
	}
	problem := train.Problem{Cost: cost, Weights: s.Learnables(), Rows: source.Len(), Feed: feed}
	_, err := train.Run(context.Background(), problem, train.Config{Epochs: 30, BatchSize: batch, Rate: 0.01})
	check(err)
	m, err := model.FromGraph(context.Background(), scores, x, source)
	check(err)
	return m
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
