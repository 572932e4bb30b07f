package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/spf13/pflag"
)

func TestHelpHasExamplesFirstAndEveryFlagOnce(t *testing.T) {
	cmd := tuneCommand()
	cmd.Flags().Bool("brand-new", false, "a flag that no group names")
	var printed strings.Builder
	cmd.SetOut(&printed)
	printHelp(cmd, nil)
	help := printed.String()
	inOrder := regexp.MustCompile(`(?s)Examples:\n  mercer tune .*Usage:.*Flags:.*Columns:\n +--label.*Model:`)
	if !inOrder.MatchString(help) || strings.Contains(help, "true|false") {
		t.Errorf("the help is\n%s", help)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if n := strings.Count(help, "\n      --"+flag.Name+" "); n != 1 && !flag.Hidden {
			t.Errorf("--%s is listed %d times", flag.Name, n)
		}
	})
}

func TestExamplesUseFlagsThatExist(t *testing.T) {
	for _, lines := range examples {
		for _, line := range lines {
			_, args, _ := strings.Cut(line, "mercer ")
			_, err := command(t, append(strings.Fields(args), "--help")...)
			testkit.Must(t, err)
		}
	}
}

func TestErrorsNameFlagsAndNotGo(t *testing.T) {
	data := ringsFile(t, 1)
	inGo := regexp.MustCompile(`(nodes|kernel|kmlp|tune)\.[A-Z]|[a-z][A-Z][a-z]+ (is|must|does)`)
	for flags, phrase := range map[string]string{
		"--batch 1":                         "so --batch must be at least 2",
		"--depth 0 --width 4":               "--width does not apply",
		"--depth 0 --hidden-loss srs1":      "--hidden-loss does not apply",
		"--depth auto --holdout 0":          "--depth auto needs validation data, but --holdout is 0",
		"--holdout 89":                      "less --holdout 89 leave",
		"--raw --unskew":                    "--unskew does not apply to --raw",
		"--model mlp --dropout 1.5":         "--dropout is 1.5",
		"--kernel polynomial --degree 9999": "--degree is 9999",
		"--form rff --kernel linear":        "linear kernel has no random Fourier features",
	} {
		args := slices.Concat([]string{"train", data, "--model", "kmlp", "--label", "ring"}, strings.Fields(flags))
		_, err := command(t, args...)
		testkit.Fails(t, err, phrase)
		if _, said, _ := strings.Cut(err.Error(), "mercer: "); inGo.MatchString(said) {
			t.Errorf("%s: %s", flags, said)
		}
	}
}

func TestRewordingKnowsNewFlagsAndSparesTheUsersNames(t *testing.T) {
	cmd := tuneCommand()
	cmd.Flags().Int("brand-new", 0, "")
	testkit.Must(t, cmd.ParseFlags([]string{"My Width table.CSV"}))
	if got := inFlagTerms(cmd, "kmlp: *nodes.MaxPool: BrandNew is 0"); got != "--brand-new is 0" {
		t.Errorf("got %q", got)
	}
	for _, message := range []string{
		`My Width table.CSV:3: column "Rate" holds "a \"Depth\" b"`,
		"open Model/Test.csv", "the Temporal server has no TLS",
	} {
		if got := inFlagTerms(cmd, message); got != message {
			t.Errorf("%q became %q", message, got)
		}
	}
}
