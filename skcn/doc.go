// Package skcn trains convolutional networks on images: the stacked kernel convolutional networks of
// Zhang et al., "Stacked Kernel Network"; the kLeNet-5 of Duan et al., "On Kernel Method-Based Connectionist
// Models and Supervised Deep Learning Without Backpropagation"; and the ordinary networks that each is compared with.
//
// To put kernel layers in a network that you already have, see nodes.Conv2d, nodes.Attach and layerwise.TrainGraph.
package skcn
