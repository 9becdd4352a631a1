package lang

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// Inert reports whether a file does the same after a change as before it: only
// comments, docstrings or formatting differ, or it is a document. Directives,
// and examples that are run as tests, count as code. In doubt it says no.
func Inert(path string, before, after []byte) bool {
	if bytes.Equal(before, after) || IsDocument(path) {
		return true
	}
	l := Detect(path, before)
	if l != nil && !slices.Equal(l.essence(before), l.essence(after)) {
		return false
	}
	canonical := parserOf(path, before).Canonical
	if canonical == nil {
		return l != nil
	}
	a, errBefore := canonical(path, before)
	b, errAfter := canonical(path, after)
	// Where the parser knows neither version, as with a dialect, the tokens have decided.
	return errBefore == nil && errAfter == nil && bytes.Equal(a, b) || l != nil && errBefore != nil && errAfter != nil
}

// essence lists all that matters in source.
func (l *Language) essence(src []byte) []string {
	file := l.Read(src)
	directives := l.Directives(file)
	if l.CodeInComments != nil && l.CodeInComments().Match(src) {
		directives = file.Comments
	}
	var items []string
	var add func(statements []*Statement)
	add = func(statements []*Statement) {
		for _, s := range statements {
			for len(directives) > 0 && directives[0].Start < s.Tokens[0].Start {
				items, directives = append(items, directives[0].Text), directives[1:]
			}
			spaced := l.Syntax.Spaced || l.Syntax.Preprocessor && s.Own[0].Is("#")
			for i, t := range s.Own {
				if spaced && i > 0 && s.Own[i-1].End < t.Start {
					items = append(items, " ")
				}
				items = append(items, t.Text)
			}
			items = append(items, "\n{")
			add(s.Body)
			items = append(items, "\n}")
			for len(directives) > 0 && directives[0].Start < s.Tokens[len(s.Tokens)-1].End {
				items, directives = append(items, directives[0].Text), directives[1:]
			}
		}
	}
	add(file.Statements)
	for _, t := range slices.Concat(directives, l.Examples(file)) {
		items = append(items, t.Text)
	}
	return items
}

// Directives returns the comments that some tool obeys.
func (l *Language) Directives(file File) []Token {
	var found []Token
	for _, c := range file.Comments {
		if c.Start == 0 && strings.HasPrefix(c.Text, "#!") || l.Directive.Matches(c.Text) || l.Suppression.Matches(c.Text) {
			c.Text = strings.TrimSpace(c.Text)
			found = append(found, c)
		}
	}
	return found
}

// Examples returns the lines of comments that are run as tests.
func (l *Language) Examples(file File) []Token {
	if l.Tests.Examples == nil {
		return nil
	}
	var lines []Token
	for _, c := range file.Comments {
		for i, text := range strings.Split(c.Text, "\n") {
			lines = append(lines, Token{Kind: Comment, Text: strings.TrimSpace(text), Line: c.Line + i, Last: c.Line + i})
		}
	}
	return l.Tests.Examples(lines)
}

// CodeLines says for each line, from index 0, whether it holds more than space
// and comments. Directives are code. No line of a document is.
func CodeLines(path string, content []byte) []bool {
	lines := slices.Collect(bytes.Lines(content))
	code := make([]bool, len(lines))
	l := Detect(path, content)
	if l == nil {
		document := IsDocument(path)
		for i, line := range lines {
			code[i] = !document && len(bytes.TrimSpace(line)) > 0
		}
		return code
	}
	mark := func(tokens []Token) {
		for _, t := range tokens {
			for line := t.Line; line <= min(t.Last, len(code)); line++ {
				code[line-1] = true
			}
		}
	}
	file := l.Read(content)
	Walk(file.Statements, func(s *Statement) bool { mark(s.Own); return true })
	mark(slices.DeleteFunc(l.Directives(file), func(t Token) bool { return l.Suppression.Matches(t.Text) }))
	return code
}

// ImportLines says for each line, from index 0, whether it is part of an import.
func ImportLines(path string, content []byte) []bool {
	imports := make([]bool, len(slices.Collect(bytes.Lines(content))))
	if l := Detect(path, content); l != nil {
		Walk(l.Read(content).Statements, func(s *Statement) bool {
			if first, last := s.Lines(); l.Import.Matches(s.Head) {
				for line := first; line <= min(last, len(imports)); line++ {
					imports[line-1] = true
				}
			}
			return true
		})
	}
	return imports
}

var (
	documentExtensions = []string{".md", ".markdown", ".rst", ".adoc", ".asciidoc", ".rdoc"}
	documentNames      = []string{"readme", "license", "licence", "copying", "notice", "authors", "contributors", "contributing", "changelog", "changes", "history", "news"}
	// inputFolders hold text that a program reads, whatever its format.
	inputFolders = []string{"templates", "template", "prompts", "views", "locales", "resources"}
)

// IsDocument reports whether a file is prose for people to read.
func IsDocument(file string) bool {
	dir, base := path.Split(strings.ToLower(file))
	ext, folders := path.Ext(base), strings.Split(dir, "/")
	inDocs := folders[0] == "docs" || folders[0] == "doc"
	input := slices.ContainsFunc(folders, func(name string) bool {
		return slices.Contains(inputFolders, name) || FolderKind(name) > Ordinary && name != "spec"
	})
	name := strings.TrimSuffix(base, ext)
	if slices.Contains(documentNames, name) && (!input || name == "readme") && (ext == "" && base != path.Base(file) || ext == ".txt" || slices.Contains(documentExtensions, ext)) {
		return true
	}
	if ext == ".txt" {
		return inDocs && !IsManifest(file)
	}
	return slices.Contains(documentExtensions, ext) && (inDocs || !input)
}
