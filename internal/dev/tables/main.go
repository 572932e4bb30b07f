// Command tables runs mercer train, with no flags, on each table of a folder, and sets the results beside its rivals'.
//
//	go run ./internal/dev/tables [-mercer PROGRAM] [-rivals FILE] [-leave NAME,…] FOLDER
//
// FOLDER holds data/NAME.train.csv.gz and data/NAME.test.csv.gz, with the label last.
// The rivals' file has the columns name, model, error, logloss and cpu_seconds; error is the RMSE of a regression.
package main

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"gonum.org/v1/gonum/stat"
)

// A result is the log loss or the RMSE, and the processor time from reading the files to scoring.
type result struct{ score, seconds float64 }

const suffix = ".train.csv.gz"

func main() {
	program := flag.String("mercer", "mercer", "the `PROGRAM` to measure")
	rivals := flag.String("rivals", "", "a CSV `FILE` of the rivals' results")
	leave := flag.String("leave", "", "`NAMES` of tables to leave out of the mean, such as one on which no model errs")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: tables [flags] FOLDER")
	}
	if err := run(*program, flag.Arg(0), *rivals, strings.Split(*leave, ",")); err != nil {
		log.Fatal(err)
	}
}

func run(program, folder, rivalsFile string, leave []string) error {
	files, err := filepath.Glob(filepath.Join(folder, "data", "*"+suffix))
	if err != nil || files == nil {
		return errors.Errorf("%s has no data/*%s", folder, suffix)
	}
	rivals, err := readRivals(rivalsFile)
	if err != nil {
		return err
	}
	fmt.Println("| table | mercer | CatBoost | LightGBM | linear | over CatBoost | seconds | CatBoost's |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|")
	var ratios []float64
	var ours, theirs float64
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), suffix)
		r, err := measure(program, file)
		if err != nil {
			return errors.Wrap(err, name)
		}
		catBoost := rivals[name+" catboost"]
		fmt.Printf("| %s | %.4g | %.4g | %.4g | %.4g | %.3f | %.1f | %.1f |\n", name, r.score, catBoost.score,
			rivals[name+" lightgbm"].score, rivals[name+" linear"].score, r.score/catBoost.score, r.seconds,
			catBoost.seconds)
		if !slices.Contains(leave, name) {
			ratios = append(ratios, r.score/catBoost.score)
		}
		ours, theirs = ours+r.seconds, theirs+catBoost.seconds
	}
	fmt.Printf("| geometric mean; total | | | | | %.3f | %.1f | %.1f |\n", stat.GeometricMean(ratios, nil), ours,
		theirs)
	return nil
}

func measure(program, training string) (result, error) {
	cmd := exec.Command(program, "train", training, "--test", strings.TrimSuffix(training, suffix)+".test.csv.gz",
		"--json")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return result{}, errors.WithStack(err)
	}
	var scores struct {
		LogLoss float64 `json:"test_log_loss"`
		RMSE    float64 `json:"test_rmse"`
	}
	err = json.Unmarshal(out, &scores)
	used := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return result{max(scores.LogLoss, scores.RMSE), used.Seconds()}, errors.WithStack(err)
}

// readRivals returns each result under its table's name, a space and its model's.
func readRivals(path string) (map[string]result, error) {
	if path == "" {
		return nil, nil
	}
	contents, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	reader := csv.NewReader(strings.NewReader(string(contents)))
	reader.FieldsPerRecord = 5
	records, err := reader.ReadAll()
	if err != nil {
		return nil, errors.Wrap(err, path)
	}
	rivals := map[string]result{}
	for _, record := range records[min(1, len(records)):] {
		score, scoreErr := strconv.ParseFloat(cmp.Or(record[3], record[2]), 64)
		seconds, secondsErr := strconv.ParseFloat(record[4], 64)
		if err := cmp.Or(scoreErr, secondsErr); err != nil {
			return nil, errors.Wrap(err, path)
		}
		rivals[record[0]+" "+record[1]] = result{score, seconds}
	}
	return rivals, nil
}
