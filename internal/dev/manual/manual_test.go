// Package manual_test holds the README and the pages under docs to the code.
package manual_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"go/types"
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
	public = []string{"dataset", "dataset/pendigits", "fastblas", "kernel", "kmlp", "layerwise", "machine", "model", "model/onnx", "nodes", "opencl", "ops", "setting", "skcn", "skn", "tabular", "train", "tune", "tune/temporal"}
	others = []string{"context", "database/sql", "fmt", "math", "math/rand/v2", "gorgonia.org/gorgonia", "gorgonia.org/tensor"}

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

// An export is a package's top-level name, or a method of its type receiver.
type export struct{ pkg, receiver, name string }

func (e export) String() string {
	return strings.ReplaceAll(e.pkg+"."+e.receiver+"."+e.name, "..", ".")
}

// shownIn reports whether a page's code has the name: after its package or receiver, or else with that elsewhere on the page.
func (e export) shownIn(code string) bool {
	has := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(code) }
	switch {
	case !strings.Contains(code, e.name):
		return false
	case e.receiver != "":
		return has(`\b`+e.receiver+`\b`) && has(`\b`+e.name+`\b`)
	default:
		return has(`\b`+e.pkg+`\.`+e.name+`\b`) || has(`\b`+e.pkg+`(\.[A-Z]|\x60)`) && has(`[^.\w]`+e.name+`\b`)
	}
}

// signature returns a method's name and types, without the names of its parameters.
func signature(name string, f *ast.FuncType) string {
	for _, list := range []*ast.FieldList{f.Params, cmp.Or(f.Results, &ast.FieldList{})} {
		var all []string
		for _, field := range list.List {
			all = append(all, slices.Repeat([]string{types.ExprString(field.Type)}, max(1, len(field.Names)))...)
		}
		name += "(" + strings.Join(all, ", ") + ")"
	}
	return name
}

// exports lists what some packages export, given each one's files by name.
// A method that implements an interface is listed only once, as the interface's.
func exports(t *testing.T, packages ...map[string]string) (all []export) {
	// The interfaces of the standard library and of Gorgonia are documented there.
	implemented := []string{"Error()(string)", "Unwrap()(error)", "String()(string)", "Step([]gorgonia.ValueGrad)(error)"}
	methods := map[export]string{}
	for _, sources := range packages {
		p := parse(t, sources)
		values, funcs := slices.Concat(p.Consts, p.Vars), p.Funcs
		for _, typ := range p.Types {
			all = append(all, export{p.Name, "", typ.Name})
			values, funcs = slices.Concat(values, typ.Consts, typ.Vars), slices.Concat(funcs, typ.Funcs)
			for _, method := range typ.Methods {
				methods[export{p.Name, typ.Name, method.Name}] = signature(method.Name, method.Decl.Type)
			}
			if face, ok := typ.Decl.Specs[0].(*ast.TypeSpec).Type.(*ast.InterfaceType); ok {
				for _, field := range face.Methods.List {
					if f, ok := field.Type.(*ast.FuncType); ok {
						name := field.Names[0].Name
						all, implemented = append(all, export{p.Name, typ.Name, name}), append(implemented, signature(name, f))
					}
				}
			}
		}
		for _, f := range funcs {
			all = append(all, export{p.Name, "", f.Name})
		}
		for _, group := range values {
			for _, name := range group.Names {
				if token.IsExported(name) {
					all = append(all, export{p.Name, "", name})
				}
			}
		}
	}
	for method, text := range methods {
		if !slices.Contains(implemented, text) {
			all = append(all, method)
		}
	}
	return all
}

func parse(t *testing.T, sources map[string]string) *doc.Package {
	positions := token.NewFileSet()
	var parsed []*ast.File
	for name, text := range sources {
		file, err := parser.ParseFile(positions, name, text, parser.SkipObjectResolution)
		testkit.Must(t, err)
		parsed = append(parsed, file)
	}
	p, err := doc.NewFromFiles(positions, parsed, "") // it leaves out test files, and what is not exported
	testkit.Must(t, err)
	return p
}

// unshown returns the names that no page has in a Go snippet or between backticks.
func unshown(names []export, pages map[string]string) (missing []string) {
	pattern := regexp.MustCompile("(?ms)^```.*?^```|`[^`]+`")
	var codes []string
	for _, text := range pages {
		codes = append(codes, strings.Join(pattern.FindAllString(text, -1), " "))
	}
	for _, name := range names {
		if !slices.ContainsFunc(codes, name.shownIn) {
			missing = append(missing, name.String())
		}
	}
	slices.Sort(missing)
	return missing
}

func TestEveryExportedNameIsShown(t *testing.T) {
	var packages []map[string]string
	for _, name := range public {
		packages = append(packages, files(t, name+"/*.go"))
	}
	for _, name := range unshown(exports(t, packages...), files(t, "README.md", "docs/*.md")) {
		t.Errorf("no page shows %s: document it, or unexport it", name)
	}
}

func TestANameThatNoPageShowsIsFound(t *testing.T) {
	source := map[string]string{"shape.go": `package shape
		const Sides, Corners, hidden = 4, 4, 0
		var ErrFlat error
		type Shape interface { Area(scale float64) float64; Turn() }
		type Square struct{}
		func New() Square
		func Check()
		func (Square) Area(by float64) (area float64)
		func (Square) Turn(degrees int)
		func (Square) Side() float64
		func (Square) String() string`}
	pages := map[string]string{
		"shapes.md": "A `shape.Shape` has an `Area` and `Sides`. New and Corners are prose, and `other.Check` is not ours.",
		"square.md": "```go\nvar s shape.Square\ns.Side()\n```",
		"other.md":  "`ErrFlat` and `Turn` are of another package.",
	}
	want := []string{"shape.Check", "shape.Corners", "shape.ErrFlat", "shape.New", "shape.Shape.Turn", "shape.Square.Turn"}
	if got := unshown(exports(t, source), pages); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
