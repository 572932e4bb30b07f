package main

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// This file rewords the library's messages, which name Go's types and fields, for people who typed flags.

// flagPhrases holds what cannot be told from a flag's name, as HiddenLoss can from --hidden-loss.
var flagPhrases = map[string]string{
	"BatchSize": "--batch", "Count": "--centers", "Features": "--centers", "Sigma": "--bandwidth",
	"Rows": "--search-rows", "ClassWeights": "--balanced", "OutputTrain": "--epochs, --batch or --rate",
	"AutoDepth": "--depth auto", "NoHidden": "--depth 0", "kmlp.NoHidden": "--depth 0", "AllRows": "--centers all",
	"nodes.Dropout: Rate": "--dropout", "Holdout or Validation": "--holdout", "Holdout is negative": "--holdout is 0",
	"a Holdout of": "--holdout", "Raw features": "--raw", "the learning rate": "--rate",
	"Temporal": "Temporal", // the product, not the flag
}

const (
	// goName is a field, or a name in a package. The colon after one that says where an error arose goes with it.
	goName = `\*?\b[a-z]+\.[A-Z]\w*(?:: )?|\b[A-Z]\w*|^(?:kmlp|skn|skcn|tabular|tune|dataset|model): `
	// usersText is what is quoted, or is part of a path.
	usersText = `"(?:[^"\\]|\\.)*"|[^\s"]*/[^\s"]*`
)

var (
	wholeGoName = regexp.MustCompile(`^(?:` + goName + `)$`)
	innerCase   = regexp.MustCompile(`([a-z0-9])([A-Z][a-z])`)
)

// inFlagTerms rewords a message in terms of the command's flags. It leaves the user's own names and paths alone.
func inFlagTerms(cmd *cobra.Command, message string) string {
	typed := cmd.Flags().Args()
	cmd.Flags().Visit(func(flag *pflag.Flag) { typed = append(typed[:len(typed):len(typed)], flag.Value.String()) })
	patterns, own := []string{usersText, goName}, map[string]bool{}
	for phrase := range flagPhrases {
		patterns = append(patterns, regexp.QuoteMeta(phrase)+`\b`)
	}
	for _, text := range typed {
		text = strings.ToValidUTF8(text, "\uFFFD") // as a pattern sees it
		patterns, own[text] = append(patterns, regexp.QuoteMeta(text)), true
	}
	terms := regexp.MustCompile(strings.Join(patterns, "|"))
	terms.Longest()
	return terms.ReplaceAllStringFunc(message, func(term string) string {
		switch phrase, known := flagPhrases[term]; {
		case own[term]:
			return term
		case known && hasFlagOf(cmd, phrase):
			return phrase
		case known || !wholeGoName.MatchString(term):
			return term
		}
		return rewordGoName(cmd, term)
	})
}

// hasFlagOf reports whether the command has the flag with which a phrase starts, if it starts with one.
func hasFlagOf(cmd *cobra.Command, phrase string) bool {
	name, isFlag := strings.CutPrefix(strings.Fields(phrase)[0], "--")
	return !isFlag || cmd.Flags().Lookup(strings.TrimSuffix(name, ",")) != nil
}

func rewordGoName(cmd *cobra.Command, term string) string {
	name, isPlace := strings.CutSuffix(term, ": ")
	from, name, qualified := strings.Cut(strings.TrimPrefix(name, "*"), ".")
	switch {
	case isPlace:
		return ""
	case !qualified && cmd.Flags().Lookup(words(term, "-")) != nil && term != strings.ToUpper(term):
		return "--" + words(term, "-")
	case !qualified:
		return term
	case from == "nodes":
		return words(name, " ") + " layer"
	case from == "kernel":
		return words(name, " ") + " kernel"
	}
	return term
}

// words turns HiddenLoss into hidden-loss, given a hyphen.
func words(name, separator string) string {
	return strings.ToLower(innerCase.ReplaceAllString(name, "${1}"+separator+"${2}"))
}
