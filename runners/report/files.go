package report

import (
	"bytes"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"poing/internal/brief"
	"poing/internal/diag"
)

// Files turns the paths that a tool prints into the repository's own.
type Files struct {
	Root string   // the repository's absolute path
	Dir  string   // where the tool ran, from the root
	List []string // sorted
	Read func(path string) ([]byte, error)

	byName map[string][]string
	last   source
}

// source is a file's content with the offset of each line.
type source struct {
	path    string
	content []byte
	lines   []int
}

func (f *Files) has(name string) bool {
	_, found := slices.BinarySearch(f.List, name)
	return found
}

// resolve returns the repository's file that a tool means by name, or "".
func (f *Files) resolve(name string) string {
	if rest, ok := strings.CutPrefix(name, "file://"); ok {
		rest, _, _ = strings.Cut(rest, "?")
		name, _ = url.PathUnescape(rest)
	}
	if name == "" {
		return ""
	}
	name = path.Clean(name)
	if path.IsAbs(name) {
		if rest, ok := strings.CutPrefix(name, f.Root+"/"); ok && f.has(rest) {
			return strings.Clone(rest)
		}
		return ""
	}
	if joined := path.Join(f.Dir, name); f.has(joined) {
		return strings.Clone(joined)
	}
	return f.ending(name)
}

// name is like resolve, but also names a file that a build step made.
func (f *Files) name(file string) string {
	if built, ok := strings.CutPrefix(file, f.Root+"/"); ok {
		return keep(brief.Cut(path.Clean(built), maxName))
	}
	return f.resolve(file)
}

// ending returns the one file whose path is, or ends in, suffix.
func (f *Files) ending(suffix string) string {
	if f.has(suffix) {
		return strings.Clone(suffix)
	}
	if f.byName == nil {
		f.byName = make(map[string][]string, len(f.List))
		for _, file := range f.List {
			f.byName[path.Base(file)] = append(f.byName[path.Base(file)], file)
		}
	}
	found := ""
	for _, file := range f.byName[path.Base(suffix)] {
		if strings.HasSuffix(file, "/"+suffix) {
			if found != "" {
				return ""
			}
			found = file
		}
	}
	return found
}

// within lists the files directly in dir that have the extension.
func (f *Files) within(dir, ext string) []string {
	prefix := strings.TrimPrefix(path.Clean(dir)+"/", "./")
	var found []string
	first, _ := slices.BinarySearch(f.List, prefix)
	for _, file := range f.List[first:] {
		rest, ok := strings.CutPrefix(file, prefix)
		if !ok {
			break
		}
		if strings.HasSuffix(rest, ext) && !strings.Contains(rest, "/") {
			found = append(found, file)
		}
	}
	return found
}

// relative takes the repository's absolute path out of text.
func (f *Files) relative(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "file://"+f.Root+"/", ""), f.Root+"/", "")
}

// frame appends a call, if it is in the repository's own code.
func (f *Files) frame(frames []diag.Frame, name string, line int, function string) []diag.Frame {
	next := diag.Frame{Path: f.resolve(name), Line: line, Function: clip(function, maxValue)}
	for _, folder := range []string{"/node_modules/", "/site-packages/", "/vendor/"} {
		if strings.Contains("/"+next.Path, folder) {
			return frames
		}
	}
	if next.Path == "" || line <= 0 || slices.Contains(frames, next) {
		return frames
	}
	return append(frames, next)
}

// source reads a file. Tools report file by file, so only the last is kept.
func (f *Files) source(name string) source {
	if f.last.path != name || f.last.lines == nil {
		content, _ := f.Read(name)
		f.last = source{name, content, []int{0}}
		for i, b := range content {
			if b == '\n' {
				f.last.lines = append(f.last.lines, i+1)
			}
		}
	}
	return f.last
}

// unit is what a tool counts columns in.
type unit func(rune) int

var (
	inRunes unit = func(rune) int { return 1 }
	inUTF16 unit = utf16.RuneLen
)

// advance returns the offset that is n units after offset. Tools do not count
// a byte order mark.
func (s source) advance(offset, n int, width unit) int {
	if offset == 0 && bytes.HasPrefix(s.content, []byte("\ufeff")) {
		offset = 3
	}
	for n > 0 && offset < len(s.content) {
		r, size := utf8.DecodeRune(s.content[offset:])
		n, offset = n-width(r), offset+size
	}
	return offset
}

// position turns a tool's column into one counted in bytes.
func (f *Files) position(name string, line, column int, width unit) diag.Position {
	s := f.source(name)
	if line < 1 || column < 1 {
		return at(line, 0).Start
	}
	if line > len(s.lines) {
		return diag.Position{Line: line, Column: column, Offset: len(s.content)}
	}
	start := s.lines[line-1]
	offset := s.advance(start, column-1, width)
	return diag.Position{Line: line, Column: offset - start + 1, Offset: offset}
}
