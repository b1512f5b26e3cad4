// Package envfile writes and reads the file in which hookwell up tells commands and shells how to reach it.
package envfile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// quote is how a shell writes a single quote between single quotes.
const quote = `'\''`

var assignment = regexp.MustCompile(`(?m)^export (\w+)='((?:[^']|'\\'')*)'\r?$`)

// Path is where a data folder keeps the file.
func Path(dataDir string) string { return filepath.Join(dataDir, "env") }

// Write replaces the file, in one step, with one that a shell can source and only its owner can read.
func Write(dataDir string, variables map[string]string) error {
	var text strings.Builder
	text.WriteString("# hookwell up rewrites this file at every start.\n")
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		fmt.Fprintf(&text, "export %s='%s'\n", name, strings.ReplaceAll(variables[name], "'", quote))
	}
	file, err := os.CreateTemp(dataDir, "env-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text.String())
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), Path(dataDir))
}

// Read returns what Write wrote, or no variables where there is no file.
func Read(dataDir string) (map[string]string, error) {
	text, err := os.ReadFile(Path(dataDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	variables := map[string]string{}
	for _, match := range assignment.FindAllStringSubmatch(string(text), -1) {
		variables[match[1]] = strings.ReplaceAll(match[2], quote, "'")
	}
	return variables, nil
}
