package dataset

import (
	"fmt"

	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/setting"
)

// Summary says what was read, so that a user can see that it is what they meant.
type Summary struct {
	Path   string `json:"path"`
	Format string `json:"format"` // in words, such as "comma-separated, with a header"
	Rows   int    `json:"rows"`
	// Columns counts the columns that became features. It is 0 for images.
	Columns int `json:"columns"`
	// Shape is that of one row of X.
	Shape []int `json:"shape"`
	// LabelNames names the label or target columns. It is empty if the data has none.
	LabelNames []string `json:"labels,omitempty"`
	Classes    []string `json:"classes,omitempty"`
	// Weight names the column that weighs the rows, if one does.
	Weight string `json:"weight,omitempty"`
	// Group and Time name the columns that hold the rows' groups and times, if any do.
	Group string `json:"group,omitempty"`
	Time  string `json:"time,omitempty"`
	// Warnings lists what was skipped, filled in or assumed. Show them to the user.
	Warnings []string `json:"warnings,omitempty"`

	warnings     map[string]error // by text, with the settings that they name
	labelsUnread bool
}

// RewordWarnings returns Warnings with each field of [Options] replaced by what spell returns for it,
// as [setting.Reword] does for an error.
func (s Summary) RewordWarnings(spell func(setting.Name) string) []string {
	return lists.Map(s.Warnings, func(text string) string {
		if err, ok := s.warnings[text]; ok {
			return setting.Reword(err, spell)
		}
		return text
	})
}

// String says in one line what was read. It leaves out the warnings.
func (s Summary) String() string {
	line := fmt.Sprintf("%s (%s): %s, %s", s.Path, s.Format, phrase.Count(s.Rows, "row"), s.describeFeatures())
	if !s.labelsUnread {
		line += ", " + s.describeLabels()
	}
	if s.Weight != "" {
		line += ", weighted by " + phrase.Quote(s.Weight)
	}
	if s.Group != "" {
		line += ", grouped by " + phrase.Quote(s.Group)
	}
	if s.Time != "" {
		line += ", dated by " + phrase.Quote(s.Time)
	}
	return line
}

func (s Summary) describeFeatures() string {
	switch {
	case len(s.Shape) != 1:
		return "images of " + phrase.Shape(s.Shape)
	case s.Columns == 0 || s.Columns == s.Shape[0]:
		return phrase.Count(s.Shape[0], "feature")
	}
	return phrase.Count(s.Shape[0], "feature") + " from " + phrase.Count(s.Columns, "column")
}

func (s Summary) describeLabels() string {
	switch {
	case len(s.LabelNames) == 0:
		return "no labels"
	case len(s.Classes) == 0:
		return "regression on " + phrase.QuoteList(s.LabelNames)
	}
	return fmt.Sprintf("label %s with %s: %s",
		phrase.QuoteList(s.LabelNames), phrase.Count(len(s.Classes), "class"), phrase.QuoteList(s.Classes))
}
