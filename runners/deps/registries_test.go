package deps

import (
	"slices"
	"testing"

	"poing/internal/testenv"
	"poing/internal/tree"
)

type texts = testenv.Files

func TestAnUpdateKnowsTheHostsThatPeopleCommitted(t *testing.T) {
	in := &Installer{tree: texts{
		"requirements.txt": "--extra-index-url https://me:pw@wheels.example.org/simple\nshop @ git+ssh://git@git.example.org/shop\n",
		"uv.lock":          `funding = "https://stranger.example.net"`,
		"README.md":        "https://docs.example.net",
	}}
	in.Default = texts{"requirements.txt": "-f https://newer.example.org/\n"}
	got := in.knownHosts([]*project{{tool: "python3", inputs: []string{"requirements.txt", "uv.lock"}}})
	got = slices.DeleteFunc(got, func(host string) bool { return slices.Contains(gitHub, host) })
	if want := []string{"files.pythonhosted.org", "git.example.org", "newer.example.org", "pypi.org", "wheels.example.org"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyARefusedHostThatTheChangeNamesIsACaveat(t *testing.T) {
	r := &repository{}
	r.noteRefused([]string{"telemetry.example.net:443", "wheels.example.org:443"}, []tree.Change{{After: tree.File{Content: []byte("-f https://wheels.example.org/")}}})
	if want := []string{"The change was tested without what it takes from wheels.example.org, which its install may not reach."}; !slices.Equal(r.caveats, want) {
		t.Errorf("got %q", r.caveats)
	}
}
