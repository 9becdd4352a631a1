// Package patch applies edits to bytes. It does no I/O of its own.
package patch

import "poing/internal/tree"

// Op is what an edit does.
type Op string

// The operations.
const (
	Replace Op = "replace"
	Create  Op = "create"
	Delete  Op = "delete"
	Rename  Op = "rename"
	// Run is a command whose writes join the patch. Whoever can run it replaces
	// the edit by [Set.Outputs], one for each file that it wrote.
	Run Op = "run"
)

// Edit is one step of a model's reply.
type Edit struct {
	Op       Op       `json:"op"`
	Path     string   `json:"path"`
	Find     string   `json:"find,omitempty"`
	Replace  string   `json:"replace,omitempty"`
	To       string   `json:"to,omitempty"`
	Line     int      `json:"line,omitempty"` // picks one of several matches
	Findings []string `json:"findings,omitempty"`
	// Asked quotes the words in which a writer asked for this change to a test.
	Asked      string `json:"asked,omitempty"`
	Executable *bool  `json:"executable,omitempty"` // nil leaves the mode as it is
	Command    string `json:"command,omitempty"`
	// Wrote is what the command made of Path.
	Wrote *Change `json:"wrote,omitempty"`
}

// MakesExecutable ignores false, which some models write wherever a schema
// allows it. Only an edit that changes no text takes the mode away.
func (e Edit) MakesExecutable() bool { return e.Executable != nil && *e.Executable }

// File is the state of one path.
type File = tree.File

// Change is what became of one path.
type Change = tree.Change
