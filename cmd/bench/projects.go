package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"poing/internal/testenv"
)

// Every project has this fault, and a test that costs nothing.
const (
	faultyFile = "greetings/farewell.py"
	misspelt   = "def farewell(name):\n    return \"Goodby, \" + name\n"
	request    = "farewell() in " + faultyFile + " misspells Goodbye"
	settings   = ".github/poing.json"
)

// toolOutput is what the tools leave in a work tree.
const toolOutput = ".aider*\n__pycache__\n.pytest_cache\n"

// project is a work tree with one commit.
type project struct{ name, dir string }

// projects returns the generated repositories, and then the real ones.
func (b *bench) projects() (all []project) {
	for _, files := range b.files {
		all = append(all, b.generated(files))
	}
	for _, repo := range b.repos {
		all = append(all, b.snapshot(repo))
	}
	return all
}

// largest returns the last of the generated repositories.
func (b *bench) largest() project { return b.generated(b.files[len(b.files)-1]) }

// kept returns a folder that fill makes on first use. It stays,
// so that the peers' caches for it do too.
func (b *bench) kept(name string, fill func(dir string)) string {
	dir, err := filepath.Abs(filepath.Join(b.keep, name))
	b.check(err)
	if _, err := os.Stat(dir + ".done"); err != nil {
		b.check(os.RemoveAll(dir))
		b.check(os.MkdirAll(dir, 0o755))
		fill(dir)
		b.write(dir+".done", "")
	}
	return dir
}

func (b *bench) project(name, config string, fill func(dir string)) project {
	dir := b.kept(name, func(dir string) {
		fill(dir)
		b.write(filepath.Join(dir, faultyFile), misspelt)
		b.write(filepath.Join(dir, settings), config)
		b.commit(dir)
	})
	files := strings.Count(testenv.Git(b, dir, "ls-files"), "\n") + 1
	name, _, _ = strings.Cut(name, "@")
	return project{fmt.Sprintf("%s, %d files", name, files), dir}
}

// commit makes dir a repository, packed as a clone would be.
func (b *bench) commit(dir string) {
	testenv.Git(b, dir, "init", "-q", "-b", "main")
	b.write(filepath.Join(dir, ".git/info/exclude"), toolOutput)
	testenv.Git(b, dir, "-c", "core.bigFileThreshold=0", "add", "-A") // straight into one pack
	testenv.Git(b, dir, "commit", "-qm", "Start")
}

// snapshot makes a project of a real repository's HEAD, whose dependencies are not installed.
func (b *bench) snapshot(repo string) project {
	repo, err := filepath.Abs(repo)
	b.check(err)
	return b.project(filepath.Base(repo)+"@"+testenv.Git(b, repo, "rev-parse", "HEAD"), `{"test_command": "true", "fix": {"setup_command": "true"}}`, func(dir string) {
		b.expect(0, command{dir: dir, args: []string{"sh", "-c", `git -C "$0" archive HEAD | tar -x`, repo}})
	})
}

var words = strings.Fields(`account address amount archive balance basket batch budget buffer cache carrier channel charge
	client column contract coupon credit cursor customer depot device discount draft entry export filter folder freight
	gateway header invoice journal label ledger limit margin member message order packet parcel payment period policy
	price profile quota rebate record refund region report route schedule session shipment stock supplier tariff ticket
	token vendor voucher`)

// generated makes a project of Python modules of about 3 KB, 50 to a package,
// which call each other. The same size always gives the same files.
func (b *bench) generated(files int) project {
	const functions = 6
	return b.project(fmt.Sprint("generated@", files), `{"test_command": "true"}`, func(dir string) {
		random := rand.New(rand.NewPCG(1, 2))
		word := func() string { return words[random.IntN(len(words))] }
		module := func(n int) string { return fmt.Sprintf("app/part%d/%s%d", n/50, words[n%len(words)], n) }
		function := func(n, i int) string {
			return fmt.Sprintf("%s_%s_%d", words[n%len(words)], words[(n/7+i)%len(words)], n)
		}
		for n := range files - 2 {
			var text strings.Builder
			other := random.IntN(files - 2)
			fmt.Fprintf(&text, "from %s import %s\n", strings.ReplaceAll(module(other), "/", "."), function(other, 0))
			for i := range functions {
				fmt.Fprintf(&text, generatedFunction, function(n, i), function(other, 0), word()+"_list", word()+"_rule", word(), word(), word())
			}
			b.write(filepath.Join(dir, module(n)+".py"), text.String())
		}
	})
}

const generatedFunction = `

def %[1]s(%[3]s, %[4]s=None):
    """Return the %[5]s of each %[6]s that the %[7]s allows."""
    found = []
    for item in %[3]s:
        if %[4]s is not None and item.%[7]s > %[4]s.%[7]s:
            continue  # over the %[7]s, so its %[6]s does not count
        found += [(item.%[5]s, item.%[6]s)]
    if not found:
        return %[2]s([], %[4]s)
    return found
`
