// Package skn trains the stacked kernel networks of Zhang, Li, Xie, Zhang, Shao, Zhou and Yan,
// "Stacked Kernel Network": hidden kernel layers under a softmax, or under a linear output for regression.
//
// The ordinary multilayer perceptron is here too, as the form [MLP], and [Config.Plain] puts
// ordinary units beside the kernel ones. For any other mixture, give layers from package nodes to layerwise.Fit.
package skn
