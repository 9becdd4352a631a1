package sandbox

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

//go:embed sitecustomize.py
var siteCustomize []byte

// writeRedirect prepares, in a session's dir, for Python to import from the
// folder to what editable installs say is in from. It returns the variables for that.
func writeRedirect(dir, from, to string) ([]string, error) {
	dir = filepath.Join(dir, "python")
	return []string{"POING_MOVED_FROM=" + from, "POING_MOVED_TO=" + to},
		errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "sitecustomize.py"), siteCustomize, 0o600))
}

// withRedirect has Python load what writeRedirect wrote, whatever a command sets.
func withRedirect(environ variables, dir string) []string {
	return append(environ, "PYTHONPATH="+strings.TrimSuffix(filepath.Join(dir, "python")+":"+environ.get("PYTHONPATH"), ":"))
}
