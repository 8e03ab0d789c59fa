// The builder makes .kaon/function of the Go sources in its working folder.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

const memoryPerCompiler = 512 << 20

func main() {
	err := build()
	var toolFailure *exec.ExitError
	if err != nil && !(errors.As(err, &toolFailure) && toolFailure.Exited()) {
		fmt.Fprintln(os.Stderr, err) // the go command has had the last word on its own failures
	}
	if err != nil {
		os.Exit(1)
	}
}

func build() error {
	sources, err := readSources()
	if err != nil {
		return err
	}
	if os.Getenv("KAON_STYLE") == "lambda" {
		return buildForLambda(sources)
	}
	handler, err := findHandler(sources, adapter.interpret(os.Getenv("KAON_HANDLER"), sources))
	if err != nil {
		return err
	}
	module, err := prepareModule(handler.source.folder(), sources)
	if err != nil {
		return err
	}
	program, err := writeMain(handler, sources, module)
	if err != nil {
		return err
	}
	return module.compile(program, "function")
}

// compile makes .kaon/NAME of a main package.
func (m *module) compile(program, name string) error {
	needsC, err := m.resolve(program)
	if err != nil {
		return err
	}
	if !needsC && os.Getenv("CGO_ENABLED") == "" {
		os.Setenv("CGO_ENABLED", "0") // a static program builds and starts sooner
	}
	output := filepath.Join(os.Getenv("KAON_ROOT"), ".kaon", name)
	if err := os.RemoveAll(output); err != nil {
		return err
	}
	_, err = m.run("build", m.mode, "-p", parallelism(), "-o", output, program)
	if err != nil {
		return err
	}
	return m.tidyUp()
}

func parallelism() string {
	count := runtime.NumCPU()
	if memory, err := strconv.Atoi(os.Getenv("KAON_BUILD_MEMORY")); err == nil {
		for count > 1 && count*memoryPerCompiler > memory {
			count--
		}
	}
	return strconv.Itoa(count)
}

// run runs the go command in the module, and gives what it printed as its result.
func (m *module) run(arguments ...string) (string, error) {
	command := exec.Command("go", arguments...)
	command.Dir, command.Stderr = m.folder, os.Stderr
	output, err := command.Output()
	return strings.TrimSpace(string(output)), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
