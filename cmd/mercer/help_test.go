package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/spf13/cobra"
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
		"--depth auto --holdout 0":          "--depth auto needs validation data, but --holdout asks for none",
		"--holdout 89":                      "--holdout is 89, which of 90 rows leaves too few",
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

func TestEverySettingsFlagExists(t *testing.T) {
	for name := range settingFlags {
		hasIt := func(cmd *cobra.Command) bool { return strings.HasPrefix(flagOf(cmd)(name), "--") }
		if !slices.ContainsFunc([]*cobra.Command{trainCommand(), tuneCommand(), predictCommand(), workerCommand()}, hasIt) {
			t.Errorf("no command has the flag of %s", name)
		}
	}
}
