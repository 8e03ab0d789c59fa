// Finds the handler, and writes the main function that serves it.

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	mainFolder    = "_kaon"
	glueFile      = "kaon_main.go"
	mostSuggested = 12
)

const glue = `package %s

import kaonserve "kaon/serve"
%s
func %s() {
	kaonserve.Main(kaonserve.Handler{Value: %s, Place: %q})
}
`

const importingMain = `package main

import function %q

func main() { function.KaonMain() }
`

func (d declaration) line() int { return positions.Position(d.name.Pos()).Line }

func (d declaration) String() string {
	return fmt.Sprintf("%s:%d: %s", d.source.path, d.line(), d.name.Name)
}

// findHandler takes NAME or PLACE.NAME, where PLACE is a file less its extension, or a folder.
func findHandler(sources []*source, wish string) (declaration, error) {
	place, name := "", wish
	if dot := strings.LastIndex(wish, "."); dot >= 0 {
		place, name = filepath.Clean(wish[:dot]), wish[dot+1:]
	}
	if name == "" {
		name = "Handler"
	}
	scopes := [][]*source{inFolder(sources, "."), sources}
	if place != "" {
		scopes = [][]*source{inFolder(sources, folderOf(place, sources))}
	}

	for _, scope := range scopes {
		found := named(scope, name)
		if len(found) == 0 && (name == "Handler" || name == "handler") {
			found = append(named(scope, "Handler"), named(scope, "handler")...)
		}
		if len(found) == 1 || len(found) > 1 && allInOneFolder(found) {
			return found[0], nil // the compiler reports a name that is declared twice
		} else if len(found) > 1 {
			return declaration{}, fmt.Errorf("there are several handlers; choose one with "+
				"--handler FOLDER.%s:%s", name, list(found))
		}
		for _, source := range scope {
			if source.fault != nil {
				return declaration{}, source.fault
			}
		}
	}
	return declaration{}, describeMissing(sources, name, place)
}

func folderOf(place string, sources []*source) string {
	for _, source := range sources {
		if source.path == place+".go" || source.path == place {
			return source.folder()
		}
	}
	if place == "main" && !exists(place) {
		return "." // main.handler, as in other languages
	}
	return place
}

func inFolder(sources []*source, folder string) (found []*source) {
	for _, source := range sources {
		if source.folder() == folder {
			found = append(found, source)
		}
	}
	return found
}

func named(sources []*source, name string) (found []declaration) {
	for _, source := range sources {
		for _, declared := range source.declarations() {
			if declared.name.Name == name {
				found = append(found, declared)
			}
		}
	}
	return found
}

func allInOneFolder(found []declaration) bool {
	for _, declared := range found {
		if declared.source.folder() != found[0].source.folder() {
			return false
		}
	}
	return true
}

func describeMissing(sources []*source, name, place string) error {
	var others []declaration
	for _, source := range sources {
		for _, declared := range source.declarations() {
			if source.syntax.Name.Name != "kaon" && declared.name.Name != "_" {
				others = append(others, declared)
			}
		}
	}
	message := "no function or variable is named " + name
	if place != "" {
		message += " in " + place
	}
	if len(others) > 0 {
		message += "; name the handler with --handler. The code has:" + list(others)
	}
	return errors.New(message)
}

func list(found []declaration) string {
	var text strings.Builder
	for i, declared := range found {
		if i == mostSuggested {
			fmt.Fprintf(&text, "\n  and %d more", len(found)-i)
			break
		}
		fmt.Fprintf(&text, "\n  %v", declared)
	}
	return text.String()
}

// writeMain gives the main package's path from the module's folder. The call to the runtime goes
// in the handler's own package, where a name that is not exported can be reached.
func writeMain(handler declaration, sources []*source, m *module) (string, error) {
	folder, packageName := handler.source.folder(), handler.source.syntax.Name.Name
	inModule, err := filepath.Rel(m.folder, folder)
	if err != nil {
		return "", err
	}
	entry := "KaonMain"
	if packageName == "main" {
		entry, err = "main", retireMain(inFolder(sources, folder))
	} else {
		err = writeImportingMain(folder, filepath.Join(m.path, inModule))
		inModule = filepath.Join(inModule, mainFolder)
	}
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf(glue, packageName, adapter.importLine(), entry, handler.name.Name, handler.String())
	return "./" + inModule, os.WriteFile(filepath.Join(folder, glueFile), []byte(text), 0o644)
}

func writeImportingMain(folder, importPath string) error {
	folder = filepath.Join(folder, mainFolder)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	text := fmt.Sprintf(importingMain, importPath)
	return os.WriteFile(filepath.Join(folder, glueFile), []byte(text), 0o644)
}

// retireMain blanks the name of the function's own main. Its body stays, so its imports are still
// used, and no line or column moves.
func retireMain(sources []*source) error {
	for _, own := range named(sources, "main") {
		text, err := os.ReadFile(own.source.path)
		if err != nil {
			return err
		}
		copy(text[positions.Position(own.name.Pos()).Offset:], "_   ")
		if err := os.WriteFile(own.source.path, text, 0o644); err != nil {
			return err
		}
	}
	return nil
}
