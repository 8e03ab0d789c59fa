// Reads the function's Go files.

package main

import (
	"bytes"
	"encoding/binary"
	"go/ast"
	gobuild "go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"
)

var positions = token.NewFileSet()

type source struct {
	path   string
	syntax *ast.File // as much as could be parsed
	fault  error
}

func (s *source) folder() string { return filepath.Dir(s.path) }

func readSources() (sources []*source, err error) {
	err = filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && isPassedOver(name):
			return filepath.SkipDir
		case entry.IsDir():
			return nil
		case name == "go.mod" || name == "go.sum" || name == "go.work":
			return convertToUTF8(path)
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			err = convertToUTF8(path)
			if err == nil && isCompiled(path) {
				syntax, fault := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
				sources = append(sources, &source{path, syntax, fault})
			}
		}
		return err
	})
	return sources, err
}

func isPassedOver(folder string) bool {
	return folder == "vendor" || folder == "testdata" || folder[0] == '.' || folder[0] == '_'
}

// isCompiled goes by the file's name and its build constraints.
func isCompiled(path string) bool {
	context := gobuild.Default
	context.CgoEnabled = true
	for _, flag := range strings.Fields(os.Getenv("GOFLAGS")) {
		if name, tags, _ := strings.Cut(flag, "="); strings.TrimLeft(name, "-") == "tags" {
			context.BuildTags = strings.Split(tags, ",")
		}
	}
	match, err := context.MatchFile(filepath.Split(path))
	return match || err != nil
}

// convertToUTF8 undoes what editors on Windows do, and the go command refuses.
func convertToUTF8(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	switch {
	case bytes.HasPrefix(text, []byte{0xEF, 0xBB, 0xBF}):
		text = text[3:]
	case bytes.HasPrefix(text, []byte{0xFF, 0xFE}):
		text = decodeUTF16(text[2:], binary.LittleEndian)
	case bytes.HasPrefix(text, []byte{0xFE, 0xFF}):
		text = decodeUTF16(text[2:], binary.BigEndian)
	default:
		return nil
	}
	return os.WriteFile(path, text, 0o644)
}

func decodeUTF16(text []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(text)/2)
	for i := range units {
		units[i] = order.Uint16(text[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

// A declaration is a function or a variable at the top of a file.
type declaration struct {
	source *source
	name   *ast.Ident
}

func (s *source) declarations() (found []declaration) {
	for _, node := range s.syntax.Decls {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv == nil {
				found = append(found, declaration{s, node.Name})
			}
		case *ast.GenDecl:
			for _, spec := range node.Specs {
				if variables, is := spec.(*ast.ValueSpec); is && node.Tok == token.VAR {
					for _, name := range variables.Names {
						found = append(found, declaration{s, name})
					}
				}
			}
		}
	}
	return found
}
