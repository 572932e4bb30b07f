// Package kmlp trains kernel multilayer perceptrons: networks in which every unit is a kernel machine.
// They are those of Duan, Yu, Chen and Principe, "On Kernel Method-Based Connectionist Models and
// Supervised Deep Learning Without Backpropagation".
//
// [Fit] with a zero [Config] is meant to be good on its own: every default follows from the data's size and shape.
// [Prune] then makes the model smaller, and [Complexity] bounds its capacity.
package kmlp
