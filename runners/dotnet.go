package runners

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"
)

type dotnet struct{}

const installDotnet = "install the .NET SDK"

var dotnetTools = []*tool{
	{command: "dotnet test", kind: Tests, install: installDotnet, run: runDotnetTest},
	{command: "dotnet build", kind: Build, install: installDotnet, run: runDotnet},
}

func (dotnet) tools() []*tool       { return dotnetTools }
func (dotnet) extensions() []string { return append(extensionsOf("csharp"), ".fs", ".vb", ".razor") }

func (dotnet) quiet() []string {
	return []string{
		"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1", "DOTNET_CLI_UI_LANGUAGE=en", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1",
	}
}

func (dotnet) formatter(r *repo, file string) *formatter {
	if path.Ext(file) != ".cs" || r.findAbove(parent(file), ".editorconfig csharp_") == "" {
		return nil
	}
	return &formatter{rewrite: "dotnet format whitespace --folder"}
}

var (
	dotnetProjects  = []string{".csproj", ".fsproj", ".vbproj"}
	dotnetReference = lazy.Regexp(`<ProjectReference\s+Include="([^"]+)"`)
	dotnetTestSDK   = lazy.Regexp(`Microsoft\.NET\.Test\.Sdk|MSTest|xunit|NUnit|<IsTestProject>true`)
)

// projects tests each test project, and builds each other one that nothing
// refers to. The rest are built along the way.
func (dotnet) projects(r *repo) []*project {
	var projects []*project
	var referred []string
	for _, dir := range r.folders(dotnetProjects...) {
		for _, file := range r.under(dir) {
			// Only Unity's editor can build the projects that it generates.
			if parent(file) != dir || !hasExt(file, dotnetProjects) || r.findAbove(dir, "ProjectSettings/ProjectVersion.txt") != "" {
				continue
			}
			p := &project{dir: dir, name: file, apart: true}
			for _, reference := range captures(dotnetReference(), r.read("", file)) {
				p.needs = append(p.needs, path.Join(dir, strings.ReplaceAll(reference, `\`, "/")))
			}
			if projects = append(projects, p); !inFolder(strings.ToLower(dir), sampleFolders) {
				referred = append(referred, p.needs...)
			}
		}
	}
	for _, p := range projects {
		switch name := quote(path.Base(p.name)); {
		case inFolder(strings.ToLower(p.dir), sampleFolders):
		case dotnetTestSDK().MatchString(r.read("", p.name)) || strings.Contains(name, "Tests."):
			p.steps = r.steps(p.dir, "dotnet test "+name, p.name, Tests)
		case !slices.Contains(referred, p.name):
			p.steps = r.steps(p.dir, "dotnet build "+name, p.name, Build)
		}
	}
	return projects
}

func runDotnetTest(x *execution, args []string) error {
	flags := []string{"--logger", "trx", "--results-directory", quote(x.scratch(""))}
	// A test platform that is killed writes no results, so its own limits are to
	// come before ours. The one for a single test names it; neither counts the build.
	if !hasFlag(args, "--blame-hang-timeout") {
		flags = append(flags, fmt.Sprintf("--blame-hang-timeout %dms", x.timeout().Milliseconds()/2))
	}
	if !hasFlag(args, "--blame-hang-dump-type") {
		flags = append(flags, "--blame-hang-dump-type none")
	}
	if !slices.Contains(args, "--") {
		args = append(args, "--")
	}
	args = append(args, fmt.Sprintf("RunConfiguration.TestSessionTimeout=%d", x.timeout().Milliseconds()*8/10))
	err := runDotnet(x, append(flags, without(args, "--results-directory=")...))
	if x.exit.Status != 0 {
		x.report.DotnetHang(x.log.String())
	}
	return err
}

func runDotnet(x *execution, args []string) error {
	// The build servers would be ended with the check in any case.
	env := []string{"MSBUILDDISABLENODEREUSE=1", "UseSharedCompilation=false", "MSBUILDTERMINALLOGGER=off"}
	return x.exec(launch{args: args, env: env, collect: x.readOwnReports})
}
