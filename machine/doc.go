// Package machine runs any Gorgonia graph on mercer's engine. [New] stands in for gorgonia.NewTapeMachine:
//
//	vm, err := machine.New(gorgonia.Nodes{cost, scores}, weights)
//
// It computes the stock ops with vector instructions on all cores, fuses them where that pays, reuses its
// buffers, and takes no gradient that is not wanted. Any other op runs by its own Do.
package machine
