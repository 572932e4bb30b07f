package summary

import (
	"fmt"
	"slices"

	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/model"
)

// JudgeTest is [judge] for rows that the user brought, which are also held to what training's validations promised.
func JudgeTest(m *model.Model, s model.Scores) Verdict {
	v := judge(m, s)
	promises := slices.DeleteFunc(m.Validations(), holdout.ChoseThreshold)
	all := func(holds func(promised model.Scores) bool) bool {
		return len(promises) > 0 && !slices.ContainsFunc(promises, func(v model.Validation) bool { return !holds(v.Scores) })
	}
	if v.Grade == Unknown {
		return v
	}
	for _, metric := range []metrics.Metric{metrics.Main(s), metrics.AUC} {
		doubt := func(so string) Verdict {
			v.Doubt(fmt.Sprintf("Its %s was %s in validation%s", metric.Name, metric.Format(promises[0].Values[metric.Key]), so))
			return v
		}
		switch {
		case all(func(promised model.Scores) bool { return farWorse(s, promised, metric) }):
			return doubt(", so these rows seem to differ from those that it was trained on.")
		case all(func(promised model.Scores) bool { return farWorse(promised, s, metric) }):
			return doubt(". If it was trained on these rows, they flatter it.")
		}
	}
	if v.Grade == Good && all(learntNothing) {
		v.Doubt("In validation it was not clearly better than guessing. If it was trained on these rows, they flatter it.")
	}
	return v
}

// JudgeValidation is [judge] for a model's first validation. Unless that comes from separate fits, its rows have also
// chosen some settings, which on a small table can pass for a narrow lead.
func JudgeValidation(m *model.Model, own model.Validation) Verdict {
	const margins = 3
	if holdout.ChoseThreshold(own) {
		return JudgeTest(m, own.Scores)
	}
	v := judge(m, own.Scores)
	if lead, margin := leadOf(own.Scores); v.Grade == Good && own.Folds == nil && lead < margins*margin {
		v.Doubt("The lead is narrow, and these rows also tuned the model: confirm it on test rows, or by cross-validating the whole fit.")
	}
	return v
}

// leadOf returns how far the AUC or the RMSE is ahead of its baseline, and how much of that chance could have given.
func leadOf(s model.Scores) (lead, margin float64) {
	if auc := metrics.AUC; metrics.Main(s) == metrics.Error {
		return s.Values[auc.Key] - 0.5, s.Values[auc.Key] - bounds(s, auc)[0]
	}
	rmse := s.Values[metrics.RMSE.Key]
	return s.Baselines[metrics.RMSE.Key] - rmse, bounds(s, metrics.RMSE)[1] - rmse
}

func learntNothing(s model.Scores) bool {
	lead, margin := leadOf(s)
	return s.Baselines != nil && s.Rows >= fewestRows && lead <= margin
}

// farWorse reports whether a is worse than b beyond chance, and by a quarter of a loss or a twentieth of the AUC's range.
func farWorse(a, b model.Scores, m metrics.Metric) bool {
	own, defined := a.Values[m.Key]
	other, alike := b.Values[m.Key]
	if m.Gain {
		return defined && alike && bounds(a, m)[1] < bounds(b, m)[0] && own < other-0.05
	}
	return defined && alike && bounds(a, m)[0] > bounds(b, m)[1] && own > 1.25*other
}
