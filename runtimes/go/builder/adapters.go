// The styles whose adapters are modules of their own, which only their functions are built with.

package main

import (
	"fmt"
	"os"
	"strings"
)

type styleAdapter struct {
	modules        []ownModule // the first adds the style when it is imported
	takesAnyVendor bool
}

// adapter is empty for the styles that are built in.
var adapter = map[string]styleAdapter{
	"fission": {
		modules:        []ownModule{{path: "kaon/fission", folder: ownFolder("fission")}},
		takesAnyVendor: true,
	},
	"kubeless": {
		modules: []ownModule{
			{path: "kaon/kubeless", folder: ownFolder("kubeless")},
			{"github.com/kubeless/kubeless", ownFolder("kubeless/api"), "pkg/functions"},
		},
	},
}[os.Getenv("KAON_STYLE")]

func (a styleAdapter) importLine() string {
	if a.modules == nil {
		return ""
	}
	return fmt.Sprintf("import _ %q\n", a.modules[0].path)
}

// interpret allows for other platforms, where the part before a dot need not name anything, and
// where there is no usual name for a handler.
func (a styleAdapter) interpret(wish string, sources []*source) string {
	if a.modules == nil {
		return wish
	}
	if dot := strings.LastIndex(wish, "."); dot >= 0 {
		if inFolder(sources, folderOf(wish[:dot], sources)) == nil {
			return wish[dot+1:]
		}
	}
	if exported := exportedNames(inFolder(sources, ".")); wish == "" && len(exported) == 1 {
		return exported[0]
	}
	return wish
}

func exportedNames(sources []*source) (names []string) {
	for _, source := range sources {
		for _, declared := range source.declarations() {
			if declared.name.IsExported() {
				names = append(names, declared.name.Name)
			}
		}
	}
	return names
}
