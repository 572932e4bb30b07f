// Package option names the fields of dataset.Options, for the messages that mention them.
package option

import "github.com/mercer/mercer/setting"

// The fields.
const (
	Label       setting.Name = "Label"
	Ignore      setting.Name = "Ignore"
	Weight      setting.Name = "Weight"
	Group       setting.Name = "Group"
	Time        setting.Name = "Time"
	Task        setting.Name = "Task"
	Categorical setting.Name = "Categorical"
	Numeric     setting.Name = "Numeric"
	Text        setting.Name = "Text"
	Sheet       setting.Name = "Sheet"
	Missing     setting.Name = "Missing"
	LabelFile   setting.Name = "LabelFile"
	Keep        setting.Name = "Keep"
	KeepRare    setting.Name = "KeepRare"
	Size        setting.Name = "Size"
	Memory      setting.Name = "Memory"
	Header      setting.Name = "Header"
	Separator   setting.Name = "Separator"
	Decimal     setting.Name = "Decimal"
	Skip        setting.Name = "Skip"
	Encoding    setting.Name = "Encoding"
)

// ForText lists the options that say how text is parsed, ForLayout those that only find its cells,
// and ForColumns those that say what a table's columns are.
var (
	ForText    = []setting.Name{Header, Separator, Decimal, Skip, Encoding}
	ForLayout  = []setting.Name{Header, Separator, Skip, Encoding}
	ForColumns = []setting.Name{Label, Ignore, Weight, Group, Time, Categorical, Numeric, Text, Missing}
)
