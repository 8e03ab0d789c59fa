// The style lambda: the function's own main, which calls lambda.Start, is built as it is.

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

func buildForLambda(sources []*source) error {
	entry, err := findMain(sources, os.Getenv("KAON_HANDLER"))
	if err != nil {
		return err
	}
	module, err := prepareModule(entry.source.folder(), sources)
	if err != nil {
		return err
	}
	folder, err := filepath.Rel(module.folder, entry.source.folder())
	if err != nil {
		return err
	}
	if err := module.compile("./"+folder, "bootstrap"); err != nil {
		return err
	}
	// This program serves the Runtime API to the other.
	host, err := os.ReadFile(filepath.Join(os.Getenv("KAON_RUNTIME"), "lambda"))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(".kaon", "function"), host, 0o755)
}

// findMain looks in the folder that the handler names, then at the top, then everywhere. On Lambda
// a handler is the name of the built program, so it need not be a folder.
func findMain(sources []*source, handler string) (declaration, error) {
	wished := inFolder(sources, folderOf(filepath.Clean(handler), sources))
	for _, scope := range [][]*source{wished, inFolder(sources, "."), sources} {
		found := named(scope, "main")
		if len(found) > 0 && allInOneFolder(found) {
			return found[0], nil
		} else if len(found) > 0 {
			return declaration{}, fmt.Errorf("there are several programs; choose one with "+
				"--handler FOLDER:%s", list(found))
		}
	}
	for _, source := range sources {
		if source.fault != nil {
			return declaration{}, source.fault
		}
	}
	return declaration{}, errors.New("the style lambda needs a func main that calls lambda.Start")
}
