// Package layerwise trains a network greedily, a layer at a time: Algorithm 1 of
// Duan, Yu, Chen and Principe, "On Kernel Method-Based Connectionist Models and
// Supervised Deep Learning Without Backpropagation".
//
// A hidden layer is trained so that, under the next layer's kernel, rows of one class
// look alike and rows of different classes do not. It is then frozen, its output is
// computed once, and the next layer is trained on that.
//
// There are several ways in:
//
//   - [Fit] trains layers from package nodes to a [Plan], greedily, by backpropagation, or one and then the other.
//   - A [Stack] does the same a stage at a time, for callers that decide as they go.
//   - [TrainGraph] trains a graph that you built from Gorgonia's own ops.
//   - [FitPairs] trains hidden layers from pairs of rows marked same or different.
//   - A [Body] puts a new output on a saved model's frozen layers.
package layerwise
