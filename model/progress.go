package model

import "context"

type progressKey struct{}

// WithProgress returns a context under which [Model.Explain] and [Model.Importances] report how far they have come.
func WithProgress(ctx context.Context, report func(done, total int)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// stepper returns the function to call after each of so many steps.
func stepper(ctx context.Context, total int) func() {
	report, _ := ctx.Value(progressKey{}).(func(done, total int))
	done := 0
	return func() {
		if done++; report != nil {
			report(done, total)
		}
	}
}
