package tools

import (
	"errors"
	"os"
	"path/filepath"
)

// ErrNoMicromamba means that tools are needed and cannot be fetched.
var ErrNoMicromamba = errors.New("micromamba is not on Poing's PATH; it fetches the tools and services that this machine lacks (https://mamba.readthedocs.io)")

// Available reports whether tools can be fetched with the operator's environment.
func Available(getenv func(string) string) error {
	_, err := findMicromamba(getenv)
	return err
}

// findMicromamba returns the operator's own, or else the one in Poing's package.
func findMicromamba(getenv func(string) string) (string, error) {
	dirs := filepath.SplitList(getenv("PATH"))
	if poing, err := os.Executable(); err == nil {
		dirs = append(dirs, filepath.Join(filepath.Dir(poing), "..", "lib", "poing"))
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, "micromamba")
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", ErrNoMicromamba
}
