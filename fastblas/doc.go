// Package fastblas lends this module's matrix product to Gorgonia's own ops, so that the
// stock layers of a network speed up too:
//
//	gorgonia.Use(fastblas.Implementation{})
//
// That swaps the BLAS for the whole process, which is why a program must ask for it.
// gonum's blas32.Use and blas64.Use take it as well.
package fastblas
