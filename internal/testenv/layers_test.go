package testenv

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/doris-etl/doris-etl/"

// readLayers returns the row of each package in the table of docs/architecture.md. A name
// that ends in a slash is the folder of those after it.
func readLayers(t *testing.T, root fs.FS) map[string]int {
	page, err := fs.ReadFile(root, "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	remarkOrName, layers := regexp.MustCompile("\\([^)]*\\)|`([^`]+)`"), map[string]int{}
	for row, line := range regexp.MustCompile(`(?m)^\|.*`).FindAllString(string(page), -1) {
		folder := ""
		for _, match := range remarkOrName.FindAllStringSubmatch(line, -1) {
			if name := match[1]; strings.HasSuffix(name, "/") {
				folder = name
			} else if name != "" {
				layers[folder+name] = row
			}
		}
	}
	return layers
}

// readImports returns the project's packages with what each imports of the project, on any platform.
func readImports(t *testing.T, root fs.FS) map[string][]string {
	imports := map[string][]string{}
	err := fs.WalkDir(root, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || file == ".":
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._")):
			return fs.SkipDir
		case path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, file)
		if err != nil {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
		own := imports[path.Dir(file)]
		for _, spec := range parsed.Imports {
			if name, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ok {
				own = append(own, name)
			}
		}
		imports[path.Dir(file)] = own
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}

func TestPackagesKeepToTheirLayers(t *testing.T) {
	root := os.DirFS("../..")
	layers, imports := readLayers(t, root), readImports(t, root)
	for name := range layers {
		if _, ok := imports[name]; !ok {
			t.Errorf("docs/architecture.md lists %s, which is no package", name)
		}
	}
	for name, imported := range imports {
		if _, ok := layers[name]; !ok {
			t.Errorf("docs/architecture.md lacks %s", name)
		}
		for _, other := range imported {
			if layers[other] <= layers[name] {
				t.Errorf("%s imports %s, which is not in a row below its own", name, other)
			}
		}
	}
}
