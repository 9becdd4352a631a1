// Package deploy_test checks each file of this folder with its own tool, and
// shows that the tool would have refused a broken one. Nothing is started.
package deploy_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"poing/internal/testenv"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// saved returns the path of a new file that holds text.
func saved(t *testing.T, name, text string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, "-- "+name+" --\n"+text)
	return filepath.Join(dir, name)
}

func try(program string, args ...string) (string, error) {
	out, err := exec.Command(program, args...).CombinedOutput()
	return string(out), err
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := try(program, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return out
}

func TestDockerfile(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "dockerfile-utils")
	text := read(t, "Dockerfile")
	if out := run(t, "dockerfile-utils", "lint", "Dockerfile"); out != "" {
		t.Error(out)
	}
	if out, err := try("dockerfile-utils", "lint", saved(t, "Dockerfile", text+"EXPOSE http\n")); err == nil {
		t.Errorf("a bad port passed:\n%s", out)
	}
	release := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(read(t, "../go.mod"))[1]
	if !strings.Contains(text, "FROM golang:"+release+"-") {
		t.Errorf("the image is not built with Go %s, which go.mod names", release)
	}
}

func TestDebianHasTheImagesPackages(t *testing.T) {
	t.Parallel()
	apt := testenv.Tool(t, "deploy/apt-get")
	_, list, _ := strings.Cut(read(t, "Dockerfile"), "apt-get install -y")
	list, _, _ = strings.Cut(list, "&&")
	out := run(t, apt, append([]string{"install", "--simulate"}, strings.Fields(strings.ReplaceAll(list, `\`, ""))...)...)
	if !regexp.MustCompile(`Inst bubblewrap \(0\.(1[1-9]|[2-9]\d)`).MatchString(out) {
		t.Errorf("the image gets no bubblewrap with overlays:\n%s", out)
	}
}

type service struct {
	Build       struct{ Context, Dockerfile string }
	Environment map[string]string
	SecurityOpt []string `json:"security_opt"`
}

// compose resolves Compose files as if dotenv were the .env beside them.
func compose(t *testing.T, dotenv string, files ...string) (map[string]service, error) {
	t.Helper()
	testenv.Need(t, "docker-compose")
	args := []string{"--project-directory", filepath.Dir(saved(t, ".env", dotenv))}
	for _, file := range files {
		args = append(args, "-f", file)
	}
	cmd := exec.Command("docker-compose", append(args, "config", "--format", "json")...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	out, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	var project struct{ Services map[string]service }
	return project.Services, json.Unmarshal(out, &project)
}

func TestCompose(t *testing.T) {
	t.Parallel()
	services, err := compose(t, read(t, "poing.env")+"GEMINI_API_KEY=key\nPOING_LISTEN=127.0.0.1:1\n", "compose.yaml")
	if err != nil {
		t.Fatal(err)
	}
	poing := services["poing"]
	if len(services) != 1 || poing.Environment["GEMINI_API_KEY"] != "key" || poing.Environment["POING_LISTEN"] != ":8080" {
		t.Errorf("got %+v", services)
	}
	needs := regexp.MustCompile(`--security-opt ([\w=]+)`).FindAllStringSubmatch(read(t, "../docs/sandbox.md"), -1)
	if len(needs) == 0 {
		t.Error("the manual no longer says what the sandbox needs of Docker")
	}
	for _, need := range needs {
		if !slices.Contains(poing.SecurityOpt, need[1]) {
			t.Errorf("the sandbox needs %s", need[1])
		}
	}
	if _, err := compose(t, "", saved(t, "compose.yaml", strings.Replace(read(t, "compose.yaml"), "cap_drop", "drop_cap", 1))); err == nil {
		t.Error("an unknown key passed")
	}
}

func TestComposeWithPostgres(t *testing.T) {
	t.Parallel()
	files := []string{"compose.yaml", "compose.postgres.yaml"}
	services, err := compose(t, "POSTGRES_PASSWORD=a@b/c\n", files...)
	if err != nil {
		t.Fatal(err)
	}
	poing, postgres := services["poing"].Environment, services["postgres"].Environment
	if poing["POING_DATABASE_URL"] == "" || poing["PGPASSWORD"] != "a@b/c" || postgres["POSTGRES_PASSWORD"] != "a@b/c" {
		t.Errorf("got %+v", services)
	}
	if _, err := compose(t, "", files...); err == nil {
		t.Error("a database with no password passed")
	}
}

func TestUnit(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "systemd-analyze")
	// The program has to exist. Most mistakes are only warnings, so any output counts.
	unit := strings.Replace(read(t, "poing.service"), "ExecStart=poing ", "ExecStart=true ", 1)
	if out := run(t, "systemd-analyze", "verify", saved(t, "poing.service", unit)); out != "" {
		t.Error(out)
	}
	if out, _ := try("systemd-analyze", "verify", saved(t, "poing.service", unit+"[Service]\nKillMode=gently\n")); !strings.Contains(out, "gently") {
		t.Errorf("a bad setting passed:\n%s", out)
	}
}

func TestEnvironmentFileNamesRealSettings(t *testing.T) {
	t.Parallel()
	help := run(t, testenv.Binary(t), "serve", "--help")
	settings := regexp.MustCompile(`(?m)^#POING_(\w+)=`).FindAllStringSubmatch(read(t, "poing.env"), -1)
	if len(settings) == 0 {
		t.Fatal("poing.env names no setting")
	}
	for _, setting := range settings {
		flag := "--" + strings.ReplaceAll(strings.ToLower(setting[1]), "_", "-") + " "
		if !strings.Contains(help, flag) && !strings.Contains(help, "POING_"+setting[1]) {
			t.Errorf("poing serve does not read POING_%s", setting[1])
		}
	}
}

func TestAppArmorProfile(t *testing.T) {
	t.Parallel()
	parser, base := testenv.Tool(t, "deploy/apparmor_parser"), testenv.Tool(t, "deploy/trixie/etc/apparmor.d")
	compile := func(path string) (string, error) {
		return try(parser, "--config-file=/dev/null", "--skip-kernel-load", "--skip-cache",
			"--kernel-features", filepath.Join(base, "abi/4.0"), "--base", base, path)
	}
	if out, err := compile("poing.apparmor"); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	if out, err := compile(saved(t, "poing", strings.Replace(read(t, "poing.apparmor"), "userns,", "usernz,", 1))); err == nil {
		t.Errorf("an unknown rule passed:\n%s", out)
	}
}
