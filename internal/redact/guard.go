package redact

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"poing/internal/lang"
	"poing/internal/textfile"
	"poing/internal/tree"
)

// maxScanned is the largest file that is searched for secrets, in bytes.
const maxScanned = 16 << 20

// maxCleared is how many doubtful values are looked for in the code. Any others count as secrets.
const maxCleared = 200

// Folder is what a user's own tree has beyond a commit. A clone has the zero Folder.
type Folder struct {
	Root      string   // where ignored credential files are looked for
	Untracked []string // the listed files that git does not track
	Named     []string // those that the user pointed at, which need not be source
}

// Guard decides what of one repository may be sent to a model. It is safe for
// concurrent use.
type Guard struct {
	tree      tree.Tree
	root      string
	untracked map[string]bool // true if the user named it
	redactor  *Redactor
	scanned   chan struct{}

	mu          sync.Mutex
	credentials map[string]string // their contents, by path
}

// ForTree returns a Guard that knows the secrets of r and those of t. It
// searches t in the background.
func (r *Redactor) ForTree(t tree.Tree, folder Folder) *Guard {
	g := newGuard(t, folder)
	g.redactor = &Redactor{parent: r}
	go func() {
		defer close(g.scanned)
		g.scan(context.Background()) // a search cut short would let secrets through
	}()
	return g
}

func newGuard(t tree.Tree, folder Folder) *Guard {
	g := &Guard{tree: t, root: folder.Root, untracked: map[string]bool{}, scanned: make(chan struct{}), credentials: map[string]string{}}
	for _, file := range folder.Untracked {
		g.untracked[file] = slices.Contains(folder.Named, file)
	}
	return g
}

// Withheld lists the untracked files of t that must never be shown. It reads no others.
func (f Folder) Withheld(t tree.Tree) []string {
	g := newGuard(t, f)
	return slices.DeleteFunc(slices.Clone(f.Untracked), func(file string) bool { return !g.Withheld(file) })
}

// String is [Redactor.String]. It waits for the search of the tree to end.
func (g *Guard) String(text string) string {
	if len(text) < minWord {
		return text
	}
	<-g.scanned
	return g.redactor.String(text)
}

// Learn adds the secrets that another version of a file assigns.
func (g *Guard) Learn(file string, content []byte) {
	g.redactor.Add(assignedIn(file, scannable(content))...)
}

// Withheld reports whether a file must never be shown.
func (g *Guard) Withheld(file string) bool { return g.Check(file) != nil }

// Check returns why a file must never be shown, or nil.
func (g *Guard) Check(file string) error {
	var content []byte
	if !isCode(file) {
		content, _ = g.tree.ReadFile(file) // what is not there holds nothing
	}
	return g.CheckContent(file, content)
}

// CheckContent is Check for a version of a file that the caller has at hand.
func (g *Guard) CheckContent(file string, content []byte) error {
	if !isCode(file) && holdsCredentials(file, scannable(content)) && !g.isSample(file, scannable(content)) {
		return fmt.Errorf("%s may hold secrets, so it is neither shown nor edited", file)
	}
	if named, untracked := g.untracked[file]; untracked && !named && !plainlySource(file) {
		return fmt.Errorf("%s is neither tracked by git nor plainly source, so it is neither shown nor edited; git add would change that", file)
	}
	return nil
}

// isSample reports whether a dotenv file is only data for the tests: it lies
// among their fixtures, is tracked or has yet to be written, and sets no secret.
func (g *Guard) isSample(file, content string) bool {
	if !dotenv().MatchString("/"+file) || !slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool {
		return lang.FolderKind(folder) == lang.DataFolder || lang.FolderKind(folder) == lang.ReservedFolder
	}) {
		return false
	}
	if content != "" && !g.tracks(file) {
		return false
	}
	for line := range strings.Lines(content) {
		if len(tokens(line)) > 0 || urlPassword(line) != "" || slices.ContainsFunc(settings(strings.TrimLeft(line, "# \t")), func(s assignment) bool {
			return roleOf(s.name) >= maybeSecret || urlPassword(s.value) != ""
		}) {
			return false
		}
	}
	return true
}

// tracks reports whether git tracks a file. An ignored one is not even listed.
func (g *Guard) tracks(file string) bool {
	listed, _ := g.tree.Files() // what cannot be listed is not known to be tracked
	_, untracked := g.untracked[file]
	return !untracked && slices.Contains(listed, file)
}

// Masks returns the changes that make the tree fit for a model's own commands.
// They remove each withheld file, and each ignored credential file. A dotenv
// file, which tests often load, only loses its secrets, and the tests' own keys stay.
func (g *Guard) Masks() []tree.Change {
	<-g.scanned
	var masks []tree.Change
	for _, file := range slices.Sorted(maps.Keys(g.credentials)) {
		content := g.credentials[file]
		if lang.IsTest(file) && strings.Contains(content, "PRIVATE KEY") && g.tracks(file) {
			continue
		}
		mask := tree.Change{Path: file, Before: tree.File{Exists: true, Content: []byte(content)}}
		if dotenv().MatchString("/" + file) {
			mask.After = tree.File{Exists: true, Content: []byte(g.masked(content))}
		}
		masks = append(masks, mask)
	}
	for _, file := range slices.Sorted(maps.Keys(g.untracked)) {
		if _, done := g.credentials[file]; !done && g.CheckContent(file, nil) != nil {
			masks = append(masks, tree.Change{Path: file, Before: tree.File{Exists: true}})
		}
	}
	return masks
}

// masked returns a dotenv file with no comments and no secrets.
func (g *Guard) masked(content string) string {
	var out strings.Builder
	for line := range strings.Lines(content) {
		if set := settings(line); len(set) > 0 && set[0].name != "" && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			value := g.String(set[0].value)
			if roleOf(set[0].name) >= maybeSecret && !slices.Contains(commonValues, value) {
				value = Marker
			}
			fmt.Fprintf(&out, "%s=%q\n", set[0].name, value)
		}
	}
	return out.String()
}

func (g *Guard) scan(ctx context.Context) {
	files, _ := g.tree.Files() // a tree that cannot be listed cannot be shown either
	code := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !isCode(file) })
	others := slices.DeleteFunc(slices.Clone(files), isCode)

	var doubtful []string
	take := func(file, content string) {
		if !holdsCredentials(file, content) || g.isSample(file, content) {
			g.redactor.Add(assignedIn(file, content)...)
			return
		}
		sure, rest := valuesIn(content)
		g.redactor.Add(sure...)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.credentials[file], doubtful = content, append(doubtful, rest...)
	}
	for _, file := range ignoredFiles(g.root, files) {
		if content, err := os.ReadFile(filepath.Join(g.root, file)); err == nil {
			take(file, scannable(content))
		}
	}
	tree.ReadEach(ctx, g.tree, others, func(i int, content []byte) { take(others[i], scannable(content)) })

	ids, identified := g.tree.(identifier)
	if identified && len(doubtful) == 0 {
		code = slices.DeleteFunc(code, func(file string) bool { return searched.has(file, ids.ContentID(file)) })
	}
	// A value that committed code holds too, such as the program's name, is no secret.
	var public sync.Map
	tree.ReadEach(ctx, g.tree, code, func(i int, data []byte) {
		content := scannable(data)
		values := assignedIn(code[i], content)
		if g.redactor.Add(values...); identified && len(values) == 0 {
			searched.add(code[i], ids.ContentID(code[i]))
		}
		if _, untracked := g.untracked[code[i]]; untracked {
			return
		}
		for _, value := range doubtful[:min(len(doubtful), maxCleared)] {
			if _, known := public.Load(value); !known && strings.Contains(content, value) {
				public.Store(value, true)
			}
		}
	})
	for _, value := range doubtful {
		if _, known := public.Load(value); !known && !slices.ContainsFunc(files, func(file string) bool { return strings.Contains(file, value) }) {
			g.redactor.add(value, true)
		}
	}
}

// scannable returns the text of a file, or "" if it is large or binary.
func scannable(content []byte) string {
	if len(content) > maxScanned {
		return ""
	}
	text, _ := textfile.Decode(content)
	return strings.TrimPrefix(string(text), "\ufeff")
}
