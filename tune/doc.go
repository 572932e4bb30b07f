// Package tune chooses a network and its settings by cross-validation, for classes or for regression.
//
// One call searches on all cores, and trains the winner on all the rows:
//
//	m, ranking, err := tune.Fit(ctx, data, tune.Config{}, tune.Options{})
//
// [Config] says what to search, and its [Pins] hold settings fixed. [Options] give a time budget, a way
// to stop early and a checkpoint.
//
// [CrossValidate] scores any one way of making a model, without a search.
//
// # The search
//
// On a table, unless something is pinned, its first trial is package tabular's network, which the others must clearly
// beat.
// It goes on to the plain kernel machine, and settles its bandwidth and penalty. It then tries other kernels,
// the hinge loss and a learnt scale for each feature. On the best of those it puts a hidden layer, and only if
// that wins, another. The remaining trials go to the neighbours of the best.
//
// On a few hundred rows many trials make the same number of errors, and the fewest are mostly luck. So trials are
// ranked by a smoother score, under a handicap that favours the plain, well-regularised machine: see [Entry].
//
// # The parts
//
// A [Search] proposes trials and runs none. [Evaluate] runs trials and proposes none. A [Trial] is plain JSON,
// and its [Result] depends on it and the data alone: not on the other trials, their order or the number of cores.
// So trials can run anywhere, and give the same ranking on like processors. [Run] is in essence this loop:
//
//	for trials := search.Next(); len(trials) > 0; trials = search.Next() {
//		results, err := tune.Evaluate(ctx, data, trials, options)
//		…
//		err = search.Record(results)
//		…
//	}
//
// A trial that diverges or collapses is a result, and ranks last. Settings that cannot work are an error, whose
// cause is [ErrInvalid].
package tune
