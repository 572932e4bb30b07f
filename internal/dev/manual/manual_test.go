// Package manual_test holds the README and the pages under docs to the code.
package manual_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

const module = "github.com/mercer/mercer/"

var (
	public = []string{"dataset", "dataset/pendigits", "fastblas", "kernel", "kmlp", "layerwise", "model", "model/onnx", "nodes", "ops", "setting", "skcn", "skn", "tabular", "train", "tune", "tune/temporal"}
	others = []string{"context", "fmt", "math", "math/rand/v2", "gorgonia.org/gorgonia", "gorgonia.org/tensor"}

	snippets = regexp.MustCompile("(?ms)^```go\n(.*?)^```")
)

// files returns the text of the repository's files that match any of the patterns.
// MANUAL names another tree to take them from, such as a release's.
func files(t *testing.T, patterns ...string) map[string]string {
	texts := map[string]string{}
	for _, pattern := range patterns {
		names, err := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("MANUAL"), "../../.."), pattern))
		testkit.Must(t, err)
		for _, name := range names {
			text, err := os.ReadFile(name)
			testkit.Must(t, err)
			texts[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
	}
	return texts
}

// program makes a file of a snippet, which is declarations or else statements that have a ctx and return an error.
func program(snippet, page string, line int) string {
	imports := append([]string{}, others...)
	for _, name := range public {
		imports = append(imports, module+name)
	}
	body := fmt.Sprintf("\n//line %s:%d\n%s", filepath.Base(page), line, snippet)
	if !regexp.MustCompile(`(?m)^(func|type|var) `).MatchString(snippet) {
		body = "func _(ctx context.Context) error {" + body + "}"
	}
	head := "package snippet\n"
	for _, name := range imports {
		if regexp.MustCompile(`\b` + path.Base(strings.TrimSuffix(name, "/v2")) + `\.[A-Z]`).MatchString(body) {
			head += fmt.Sprintf("import %q\n", name)
		}
	}
	return head + body
}

func TestEverySnippetCompiles(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the compiler")
	}
	scratch, overlay := t.TempDir(), struct{ Replace map[string]string }{map[string]string{}}
	var packages []string
	for page, text := range files(t, "README.md", "docs/*.md") {
		if strings.HasPrefix(filepath.Base(page), "tutorial-") {
			continue
		}
		for _, at := range snippets.FindAllStringSubmatchIndex(text, -1) {
			name, source := fmt.Sprint("./snippet", len(packages)), program(text[at[2]:at[3]], page, 1+strings.Count(text[:at[2]], "\n"))
			overlay.Replace[name+"/snippet.go"], packages = filepath.Join(scratch, name+".go"), append(packages, name)
			testkit.Must(t, os.WriteFile(filepath.Join(scratch, name+".go"), []byte(source), 0o600))
		}
	}
	if packages == nil {
		t.Fatal("found no snippet")
	}
	text, err := json.Marshal(overlay)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(filepath.Join(scratch, "overlay.json"), text, 0o600))
	build := exec.CommandContext(t.Context(), "go", append([]string{"build", "-overlay", filepath.Join(scratch, "overlay.json")}, packages...)...)
	if out, err := build.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// The examples have tests that run them.
func TestTheTutorialsQuoteTheExamples(t *testing.T) {
	programs := strings.Join(slices.Collect(maps.Values(files(t, "examples/*/*.go"))), "\n")
	for page, text := range files(t, "docs/tutorial-*.md") {
		for _, snippet := range snippets.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(programs, snippet[1]) {
				t.Errorf("%s: no example has\n%s", page, snippet[1])
			}
		}
	}
}

func TestEveryLinkHasItsFileAndHeading(t *testing.T) {
	pages := files(t, "README.md", "docs/*.md")
	for page, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(snippets.ReplaceAllString(text, ""), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			heading := regexp.MustCompile(`(?mi)^#+ ` + strings.ReplaceAll(regexp.QuoteMeta(link[2]), "-", `\W+`) + `$`)
			if _, err := os.Stat(target); err != nil || link[2] != "" && !heading.MatchString(pages[target]) {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}

func TestEveryPublicPackageHasADocAndAnExample(t *testing.T) {
	for _, name := range public {
		examples := 0
		for _, text := range files(t, name+"/*_test.go") {
			if strings.Contains(text, "// Output:") || name == "tune/temporal" { // its examples need a server
				examples += strings.Count(text, "\nfunc Example")
			}
		}
		if len(files(t, name+"/doc.go")) == 0 || examples == 0 {
			t.Errorf("%s lacks a doc.go, or an Example that runs", name)
		}
	}
}
