// Package nodes adds kernel computations to a Gorgonia graph.
//
// It has two levels. Functions such as [Gram], [Expand] and [Conv2d] take nodes and
// return a node, as Gorgonia's own do. A [Layer] also owns its weights, and starts them from
// sample data; [Attach] puts one on top of a graph that you already have.
//
// Where a function takes rows x (n, d), it also takes one row as a vector (d), or (n, steps, d) and works on each step.
// Weights (m, p) may be a vector (m), and the result then has no last axis.
//
// All of them work in float32 and float64, on package machine's VM and on Gorgonia's two, and
// give the same bits whatever GOMAXPROCS is.
//
// A layer of your own that is a [Describer] can be saved in a model, like ours.
//
// On the tape machine, a node's value lives in a buffer that the next run overwrites. To keep it,
// clone it, or use gorgonia.Read.
package nodes
