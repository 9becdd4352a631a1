package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// variables is a list of KEY=value in which the last of a key counts.
type variables []string

func (e variables) get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// pick returns the entries of the names that are set.
func (e variables) pick(names ...string) []string {
	var picked []string
	for _, name := range names {
		if value := e.get(name); value != "" {
			picked = append(picked, name+"="+value)
		}
	}
	return picked
}

func (e variables) without(names ...string) variables {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// lookPath finds a program on a PATH other than this process's, or returns "".
func lookPath(path, program string) string {
	for _, dir := range filepath.SplitList(path) {
		if file := filepath.Join(dir, program); filepath.IsAbs(file) && isProgram(file) {
			return file
		}
	}
	return ""
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
