// Package patch applies edits to bytes. It does no I/O of its own.
package patch

// Op is what an edit does.
type Op string

// The operations.
const (
	Replace Op = "replace"
	Create  Op = "create"
	Delete  Op = "delete"
	Rename  Op = "rename"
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
	Test     bool     `json:"test,omitempty"` // adds a test inside a source file
}

// File is the state of one path. The zero File does not exist.
type File struct {
	Exists     bool   `json:"exists"`
	Executable bool   `json:"executable,omitempty"`
	Content    []byte `json:"content,omitempty"`
}

// Change is what became of one path. A rename is two changes.
type Change struct {
	Path   string `json:"path"`
	Before File   `json:"before"`
	After  File   `json:"after"`
}
