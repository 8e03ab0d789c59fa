// Gives the function's module the runtime's packages, and fetches the rest.

package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sort"
	"strings"
)

const (
	vendored  = "-mod=vendor"
	completed = "-mod=mod" // the go command fills in what go.mod and go.sum lack
	workspace = "-mod=readonly"

	vendorList  = "vendor/modules.txt"
	vendorEntry = "# %[1]s v0.0.0 => %[2]s\n## explicit; go 1.19\n%[3]s\n# %[1]s => %[2]s\n"
)

// An ownModule comes from the runtime's files, and is never fetched. It has one package.
type ownModule struct{ path, folder, packageFolder string }

var ownModules = append([]ownModule{
	{path: "kaon", folder: ownFolder("starter/kaon")},
	{path: "kaon/serve", folder: ownFolder("serve")},
}, adapter.modules...)

func ownFolder(name string) string { return filepath.Join(os.Getenv("KAON_RUNTIME"), name) }

type module struct {
	folder string
	path   string
	mode   string
	memo   string // where the completed go.mod and go.sum are kept between builds
}

// prepareModule takes the module that folder is in, or makes one of the whole source.
func prepareModule(folder string, sources []*source) (*module, error) {
	for folder != "." && !exists(filepath.Join(folder, "go.mod")) {
		folder = filepath.Dir(folder)
	}
	m := &module{folder: folder, mode: completed}
	if text, _ := os.ReadFile(m.file("go.mod")); len(bytes.TrimSpace(text)) == 0 {
		if err := m.create(); err != nil {
			return nil, fmt.Errorf("make a go.mod: %v", err)
		}
	}
	if err := m.readPath(); err != nil {
		return nil, err
	}
	if exists("go.work") {
		return m, m.joinWorkspace()
	}
	if err := m.requireOwnModules(); err != nil {
		return nil, err
	}
	if exists(m.file(vendorList)) {
		return m, m.vendorOwnModules()
	}
	return m, m.recall(sources)
}

func (m *module) create() error {
	if adapter.takesAnyVendor && exists(m.file("vendor")) {
		return m.createAroundVendor()
	}
	os.Remove(m.file("go.mod"))
	command := exec.Command("go", "mod", "init", "function")
	command.Dir = m.folder
	return command.Run()
}

// createAroundVendor serves a source from before modules. For the language version that it names,
// the go command takes whatever is in vendor/, listed or not.
func (m *module) createAroundVendor() error {
	if err := os.WriteFile(m.file(vendorList), nil, 0o644); err != nil {
		return err
	}
	return os.WriteFile(m.file("go.mod"), []byte("module function\n\ngo 1.19\n"), 0o644)
}

func (m *module) file(name string) string { return filepath.Join(m.folder, name) }

func (m *module) readPath() error {
	text, err := m.run("mod", "edit", "-json")
	if err != nil {
		return err
	}
	var file struct{ Module struct{ Path string } }
	err = json.Unmarshal([]byte(text), &file)
	if m.path = file.Module.Path; m.path == "kaon" {
		return fmt.Errorf("%s: the module path kaon is the runtime's; choose another", m.file("go.mod"))
	}
	return err
}

func (m *module) joinWorkspace() error {
	m.mode = workspace
	os.Setenv("GOWORK", filepath.Join(os.Getenv("KAON_ROOT"), "go.work"))
	for _, own := range ownModules {
		if _, err := m.run("work", "edit", "-replace="+own.path+"="+own.folder); err != nil {
			return err
		}
	}
	return m.requireOwnModules()
}

func (m *module) requireOwnModules() error {
	edits := []string{"mod", "edit"}
	for _, own := range ownModules {
		edits = append(edits, "-require="+own.path+"@v0.0.0", "-replace="+own.path+"="+own.folder)
	}
	_, err := m.run(edits...)
	return err
}

// vendorOwnModules does what `go mod vendor` would, which needs the network.
func (m *module) vendorOwnModules() error {
	m.mode = vendored
	list, err := os.ReadFile(m.file(vendorList))
	if err != nil {
		return err
	}
	for _, own := range ownModules {
		entry := regexp.MustCompile(`(?m)^# ` + regexp.QuoteMeta(own.path) + ` .*\n((## |[^#\n]).*\n)*`)
		list = entry.ReplaceAll(list, nil)
		if err := os.RemoveAll(m.file("vendor/" + own.path)); err != nil {
			return err
		}
		importPath := filepath.Join(own.path, own.packageFolder)
		list = fmt.Appendf(list, "\n"+vendorEntry, own.path, own.folder, importPath)
		from := filepath.Join(own.folder, own.packageFolder)
		if err := copyFiles(from, "*.go", m.file("vendor/"+importPath)); err != nil {
			return err
		}
	}
	return os.WriteFile(m.file(vendorList), list, 0o644)
}

// recall brings back the versions that an earlier build chose for the same go.mod and imports.
// Without them, an import that go.mod lacks would be looked up at every edit.
func (m *module) recall(sources []*source) error {
	key := sha256.New()
	for _, name := range []string{"go.mod", "go.sum"} {
		text, _ := os.ReadFile(m.file(name))
		fmt.Fprintf(key, "%q", text)
	}
	fmt.Fprint(key, remoteImports(sources))
	m.memo = filepath.Join(os.Getenv("KAON_CACHE"), "resolved", fmt.Sprintf("%x", key.Sum(nil)))
	return copyFiles(m.memo, "go.*", m.folder)
}

func (m *module) remember() error {
	if m.memo == "" || exists(m.memo) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(m.memo), 0o755); err != nil {
		return err
	}
	fresh, err := os.MkdirTemp(filepath.Dir(m.memo), "new")
	if err != nil {
		return err
	}
	defer os.RemoveAll(fresh)
	for _, name := range []string{"go.mod", "go.sum"} {
		if err := copyFiles(m.folder, name, fresh); err != nil {
			return err
		}
	}
	os.Rename(fresh, m.memo) // fails if another build was first, which will do
	return nil
}

func remoteImports(sources []*source) (paths []string) {
	seen := map[string]bool{}
	for _, source := range sources {
		for _, imported := range source.syntax.Imports {
			path := imported.Path.Value
			if host, _, _ := strings.Cut(path, "/"); strings.Contains(host, ".") && !seen[path] {
				seen[path] = true
				paths = append(paths, path)
			}
		}
	}
	sort.Strings(paths)
	return paths
}

// resolve fetches what the program imports, and tells whether any of that has C in it.
func (m *module) resolve(program string) (needsC bool, err error) {
	const format = "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}"
	withC, err := m.run("list", m.mode, "-deps", "-f", format, program)
	if err != nil {
		return false, err
	}
	return withC != "", m.remember()
}

// tidyUp leaves out of the run folder what only the compiler needed.
func (m *module) tidyUp() error {
	if m.mode == vendored {
		return os.RemoveAll(m.file("vendor"))
	}
	return nil
}

// copyFiles copies the files in a folder that match a pattern. The folder may be missing.
func copyFiles(from, pattern, to string) error {
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	entries, _ := os.ReadDir(from)
	for _, entry := range entries {
		if match, _ := filepath.Match(pattern, entry.Name()); !match {
			continue
		}
		text, err := os.ReadFile(filepath.Join(from, entry.Name()))
		if err == nil {
			err = os.WriteFile(filepath.Join(to, entry.Name()), text, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
