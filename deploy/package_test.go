package deploy_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"poing/internal/testenv"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "shellcheck")
	run(t, "shellcheck", "install.sh", "dist.sh", "deb.sh", "micromamba.sh", "debian/postinst", "debian/prerm", "debian/postrm")
}

func TestInstallCompletesInBash(t *testing.T) {
	t.Parallel()
	root := testenv.Tool(t, "deploy/trixie")
	prefix := filepath.Join(t.TempDir(), "a prefix")
	run(t, "./install.sh", testenv.Binary(t), prefix)
	const pressTab = `PATH=$2/bin:$PATH BASH_COMPLETION_COMPAT_DIR=$1/etc/bash_completion.d
		. "$1/usr/share/bash-completion/bash_completion"; . "$2/share/bash-completion/completions/poing"
		COMP_LINE=$3 COMP_POINT=${#3} COMP_WORDS=($3); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		__start_poing 2>/dev/null; echo "${COMPREPLY[@]}"`
	for line, want := range map[string]string{"poing ser": "serve", "poing serve --data-d": "--data-dir"} {
		if got := strings.TrimSpace(run(t, "bash", "-c", pressTab, "bash", root, prefix, line)); got != want {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}

// pack makes a package around a stand-in for the binary, which spares compressing the real one.
func pack(t *testing.T, version string) string {
	t.Helper()
	testenv.Need(t, "dpkg-deb")
	program, err := exec.LookPath("echo")
	if err != nil {
		t.Fatal(err)
	}
	prefix, out := t.TempDir(), t.TempDir()
	run(t, "./install.sh", program, prefix)
	run(t, "./deb.sh", prefix, "arm64", version, out)
	packages, _ := filepath.Glob(filepath.Join(out, "poing_*_arm64.deb"))
	if len(packages) != 1 {
		t.Fatalf("got the packages %q", packages)
	}
	return packages[0]
}

func TestDebianPackage(t *testing.T) {
	t.Parallel()
	deb := pack(t, "v1.2.3")
	got := run(t, "dpkg-deb", "--field", deb) + run(t, "dpkg-deb", "--contents", deb) + run(t, "dpkg-deb", "--info", deb, "conffiles")
	for _, want := range []string{
		`Version: 1\.2\.3`, `Depends: bubblewrap, .*git`, `/etc/poing/poing\.env`,
		`-rwxr-xr-x root/root .* \./usr/bin/poing`,
		`-rw------- root/root .* \./etc/poing/poing\.env`,
		`-rw-r--r-- root/root .* \./usr/lib/systemd/system/poing\.service`,
		`-rw-r--r-- root/root .* \./usr/lib/sysusers\.d/poing\.conf`,
		`-rw-r--r-- root/root .* \./usr/share/zsh/vendor-completions/_poing`,
	} {
		if !regexp.MustCompile(`(?m)^` + want + `$`).MatchString(got) {
			t.Errorf("no line is %s in:\n%s", want, got)
		}
	}
}

func TestLaterVersionsUpgradeEarlierOnes(t *testing.T) {
	t.Parallel()
	previous := "0~"
	for _, described := range []string{"5f2adb1", "v0.1.0-rc1", "v0.1.0-rc1-2-gfff", "v0.1.0", "v0.1.0-9-gfff", "v0.1.0-10-gaaa", "v0.1.0-10-gaaa-dirty", "v0.1.1"} {
		deb := pack(t, described)
		version := strings.TrimSpace(run(t, "dpkg-deb", "--field", deb, "Version"))
		run(t, "dpkg", "--compare-versions", previous, "lt", version)
		previous = version
	}
}

func TestDistRefusesBadInputBeforeBuilding(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{"is not a target": {"v1.0.0", "windows/amd64"}, "is not a version": {"release/1 0"}} {
		if out, err := try("./dist.sh", args...); err == nil || !strings.Contains(out, want) {
			t.Errorf("%q: %v\n%s", args, err, out)
		}
	}
}
