package infer_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/random"
)

func TestEachKindOfColumnIsFound(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pick := func(words string) string { all := strings.Fields(words); return all[rng.IntN(len(all))] }
	some := func(words, between string, least, most int) func() string {
		return func() string {
			all := strings.Fields(words)
			random.Shuffle(all, rng)
			return strings.Join(all[:least+rng.IntN(most-least+1)], between)
		}
	}
	digits := func(formats string, below int) func() string {
		return func() string { return strings.ReplaceAll(fmt.Sprintf(pick(formats), rng.IntN(below)), "_", " ") }
	}
	const (
		first, last = "Ann Bob Cy Di Ed Flo Gus Hal Ida Jo Kim Lu Max Ned Oz Pam Roy Sue Tom Val", "Ash Bell Cole Dunn Earl Fox Gray Hill Ives Judd King Lowe Moss Nash Orr Page Reed Shaw"
		tags, words = "wifi lift pool gym bar spa pets", "the bill is wrong my line has been down since we paid twice please call me back now"
	)
	for name, test := range map[string]struct {
		cell func() string
		kind dataset.Kind
	}{
		"customers":    {func() string { return fmt.Sprintf("%04d-%c%cQ", rng.IntN(9999), 'A'+rng.IntN(26), 'A'+rng.IntN(26)) }, dataset.KindIgnored},
		"shared fares": {digits("1%05d 2%05d 3%05d PC_1%04d A/5_%d", 80), dataset.KindIgnored},
		"invoices":     {digits("INV_%d", 1e6), dataset.KindIgnored},
		"suffixes":     {digits("%d-A %d-B", 1e6), dataset.KindIgnored},
		"ticket":       {digits("%d", 1e7), dataset.KindIgnored},
		"plates": {func() string {
			return fmt.Sprintf("%02d-K%c%c-%02d", rng.IntN(99), 'A'+rng.IntN(26), 'A'+rng.IntN(26), rng.IntN(99))
		}, dataset.KindIgnored},
		"addresses of mail":         {func() string { return fmt.Sprint(pick(first), ".", pick(last), rng.IntN(99), "@example.org") }, dataset.KindIgnored},
		"name":                      {func() string { return pick(last) + ", " + pick(first) }, dataset.KindIgnored},
		"people":                    {func() string { return pick(last) + ", Mr. " + pick(first) + " " + pick(first) }, dataset.KindIgnored},
		"towns":                     {func() string { return pick(last) + ", " + pick("UK US") }, dataset.KindCategory},
		"lists":                     {some(tags, ";", 0, 4), dataset.KindTags},
		"lists of three":            {some(tags, "|", 3, 3), dataset.KindTags},
		"lists of numbers":          {some("1 2 3 4 5 6 7", ",", 1, 5), dataset.KindTags},
		"lists with slashes":        {some(words, "/", 1, 4), dataset.KindText},
		"lists of capitals":         {some(first[:30], " ", 1, 4), dataset.KindText},
		"lists with spaced slashes": {some(first[:30], " / ", 1, 4), dataset.KindTags},
		"routes":                    {some("LHR AMS CDG FRA MAD BCN", "|", 2, 2), dataset.KindCategory},
		"phones":                    {digits("+44_7672_6%05d 989.322.%04d", 1e4), dataset.KindIgnored},
		"avg_ticket":                {digits("%d", 1e5), dataset.KindNumber},
		"app_version":               {digits("4.1.1%d 3.2.2%d", 9), dataset.KindCategory},
		"messages":                  {some(words, " ", 2, 9), dataset.KindText},
		"shouting":                  {some(strings.ToUpper(words), " ", 2, 4), dataset.KindText},
		"Chinese":                   {some("账单 有误 网络 中断 请 回电 重复 付款", "", 3, 7), dataset.KindText},
		"clocks":                    {digits("9:%02d_pm 11:%02d_AM", 60), dataset.KindDuration},
		"durations":                 {digits("PT%dM P1DT%dS", 900), dataset.KindDuration},
		"minutes":                   {digits("%d_min", 900), dataset.KindDuration},
		"years employed":            {digits("%d_years %d_years 1%d+_years", 5), dataset.KindCategory},
		"decades":                   {digits("19%d0s", 9), dataset.KindCategory},
		"truths":                    {func() string { return pick("True t 1 1 1 0 0 0 F false") }, dataset.KindCategory},
	} {
		t.Run(name, func(t *testing.T) {
			*rng = *rand.New(rand.NewPCG(1, 2))
			content := readtest.Table(name+"\tx\ty", 300, func(i int) string { return fmt.Sprint(test.cell(), "\t", i%7, "\t", i%2) })
			set, _, err := dataset.Read(readtest.File(t, content), dataset.Options{Group: dataset.None})
			testkit.Must(t, err)
			testkit.Equal(t, set.Schema.Columns[0].Kind, test.kind)
			again, _ := readtest.Read(t, set.Schema.Read, content, dataset.Options{})
			testkit.Equal(t, again.X.Float32s(), set.X.Float32s())
			if saved, _ := json.Marshal(set.Schema); test.kind != dataset.KindCategory && regexp.MustCompile("wifi|bill|Ann").Match(saved) {
				t.Errorf("the schema holds text: %s", saved)
			}
		})
	}
}

func TestSpellingsOfOneValue(t *testing.T) {
	for spellings, want := range map[string]string{
		"Yes yes YES Yes no No no":    "Yes no",
		"True t 1 False f 0":          "False True",
		"t t True 1 0 0 f False":      "0 t",
		"F M f m F M":                 "F M",
		"T F N":                       "F N T",
		"AA Aa aa":                    "AA Aa aa",
		"a b c d e f A B C D E F":     "A B C D E F a b c d e f",
		"NA EU APAC":                  "APAC EU NA",
		"NA EU EU EU EU UK UK UK UK ": "EU UK",
		"NA ? EU UK":                  "EU UK",
	} {
		words := strings.Fields(spellings)
		set, _ := readtest.Read(t, dataset.Read, readtest.Table("x,y", 3*len(words), func(i int) string { return fmt.Sprint(i, ".5,", words[i%len(words)]) }), dataset.Options{})
		testkit.Equal(t, set.Classes, strings.Fields(want))
	}
	for training, later := range map[string]string{"True,False": "1,0", "1,0": "t,FALSE", "Y,N": "true,false"} {
		table := func(values string) string { return "member,y\n" + strings.Replace(values, ",", ",a\n", 1) + ",b\n" }
		want, _ := readtest.Read(t, dataset.Read, table(training), dataset.Options{})
		got, summary := readtest.Read(t, want.Schema.Read, table(later), dataset.Options{})
		testkit.Equal(t, got.X.Float32s(), want.X.Float32s())
		readtest.Warns(t, summary, "")
	}
}

func TestALaterFileMayWriteItsDatesOtherwise(t *testing.T) {
	want, _ := readtest.Read(t, dataset.Read, "on,y\n01/02/1925,a\n31/03/2004,b\n", dataset.Options{})
	for later, warning := range map[string]string{
		"1925-02-01\n2004-03-31": "", "1-Feb-25\n31-Mar-04": "", "2/1/1925\n3/31/2004": "in the order mdy, where training had dmy",
	} {
		got, summary := readtest.Read(t, want.Schema.Read, "on\n"+later, dataset.Options{})
		testkit.Equal(t, got.X.Float32s(), want.X.Float32s())
		readtest.Warns(t, summary, warning)
	}
	_, _, err := dataset.Read(readtest.File(t, "on,y\n2024-01-31 10:00 AST,a\n2024-01-31 11:00 AST,b\n"), dataset.Options{})
	testkit.Fails(t, err, "AST is not a known time zone")
}

func TestADurationCanBePredicted(t *testing.T) {
	set, summary := readtest.Read(t, dataset.Read, readtest.Table("x,took", 30, func(i int) string { return fmt.Sprintf("%d.5,1:%02d:00", i, i) }), dataset.Options{})
	testkit.Equal(t, set.Targets.Float64s()[:2], []float64{3600, 3660})
	readtest.Warns(t, summary, "predicted in seconds")
}
