// Package config reads a repository's poing.json and the operator's settings.
package config

import (
	"fmt"
	"time"
)

//go:generate go test -run TestSchemaIsCurrent -update

// Fix is a repository's settings, with defaults filled in. Its tags are the one
// definition of poing.json, for the reader and the JSON Schema alike: "top" marks
// a key that may also stand outside the "fix" section, and "is" names a rule in
// rules.go.
type Fix struct {
	Provider           string            `json:"provider" top:"true" enum:"auto,gemini,antigravity,openai,deepseek,groq,openrouter,anthropic,azure,bedrock,vertex,openai-compatible,ollama,none" doc:"The model service, among those that the operator set up."`
	Engine             string            `json:"engine" top:"true" enum:"auto,godot,unity,unreal,generic" doc:"The game engine whose guidelines apply."`
	Enabled            bool              `json:"enabled" doc:"With false, the App ignores this repository."`
	AutoWorkOnIssues   bool              `json:"auto_work_on_issues" doc:"Work on new issues without being asked."`
	AutoWorkAuthors    string            `json:"auto_work_authors" enum:"writers,anyone" doc:"Whose new issues are taken in a public repository."`
	AutoFix            []string          `json:"auto_fix" enum:"own,ci,dependencies,conflicts,default_branch" doc:"What makes Poing start by itself."`
	VerifyPullRequests bool              `json:"verify_pull_requests" doc:"Verify each push to a writer's or an installed App's pull request."`
	Model              string            `json:"model" top:"true" is:"model" doc:"The provider's model; for antigravity, the agent."`
	FallbackModels     []string          `json:"fallback_models" is:"model" doc:"Models of the same provider to try, in order, when the first is unavailable."`
	ReasoningEffort    string            `json:"reasoning_effort" enum:"low,medium,high,max" doc:"How long the model thinks, where it can be told."`
	Tools              []string          `json:"tools" is:"tool" doc:"Packages of conda-forge for the sandbox, such as nodejs=22; by default from the repository's pins."`
	Services           []string          `json:"services" enum:"postgresql,redis,mysql" doc:"Servers to start in the sandbox, on its loopback."`
	Env                map[string]string `json:"env" doc:"Variables for the install and the checks."`
	TestCommand        string            `json:"test_command" top:"true" doc:"A shell command that replaces the detected checks."`
	SetupCommand       string            `json:"setup_command" doc:"A shell command that replaces the detected dependency install."`
	Checks             []Check           `json:"checks" doc:"Named commands that replace the detected checks."`
	FormatCommand      string            `json:"format_command" doc:"A shell command that replaces the detected formatter."`
	TestTimeout        time.Duration     `json:"test_timeout" doc:"The time limit of each check, such as 90s or 10m."`
	SelectTestsAfter   time.Duration     `json:"select_tests_after" doc:"How long a suite may take before only the tests nearest to a change are run, and CI runs the rest."`
	MaxRetries         int               `json:"max_retries" min:"0" max:"20" doc:"Further attempts after a change fails the checks."`
	MaxTokens          int               `json:"max_tokens" min:"1" max:"1000000000" doc:"Tokens that one run may spend; the operator's cap wins."`
	MaxCost            float64           `json:"max_cost" min:"0.01" max:"100000" doc:"US dollars that one run may spend; the operator's cap wins."`
	MaxTime            time.Duration     `json:"max_time" doc:"The time limit of a whole run, such as 30m."`
	BranchPrefix       string            `json:"branch_prefix" is:"branch" doc:"What stands before the number in the name of an issue's branch."`
	Signoff            Signoff           `json:"signoff" doc:"Whether commits get a Signed-off-by line; with auto, where the repository asks for one."`
	ResolveThreads     bool              `json:"resolve_threads" doc:"With false, fixed threads get a reply and stay open."`
	ProtectedPaths     []string          `json:"protected_paths" is:"glob" doc:"Globs of files that are never edited."`

	// Inferred is not in the file: it is what a recipe says of the detected checks.
	Inferred Inferred `json:"-"`
}

// InstallKey stands for every setting that an install depends on. A result under one key says nothing of another.
func (f Fix) InstallKey() string {
	return fmt.Sprintf("%q %q %q %q %t %t", f.Tools, f.Services, f.Env, f.SetupCommand, f.Inferred.Unlocked, f.Inferred.Builds)
}

// Inferred changes the checks that Poing detects.
type Inferred struct {
	// Defaults passes over a Makefile's test target and a test script that cannot be read,
	// for each language's own command.
	Defaults bool `json:"defaults,omitempty"`
	// Tests replace the detected tests in and beneath their folders.
	Tests []Check `json:"tests,omitempty"`
	// Omit are tests that need what no sandbox has, such as a browser.
	Omit []Check `json:"omit,omitempty"`
	// Sandboxed says that the checks have only what a recipe installs.
	Sandboxed bool `json:"-"`
	// Unlocked lets an install that fails do without its lock file.
	Unlocked bool `json:"-"`
	// Builds makes a Node project's build a part of its install.
	Builds bool `json:"-"`
	// Steps are steps of CI that failed. They run beside the other checks.
	Steps []Check `json:"-"`
}

// What [Fix.AutoFix] may hold.
const (
	AutoFixOwn           = "own"
	AutoFixCI            = "ci"
	AutoFixDependencies  = "dependencies"
	AutoFixConflicts     = "conflicts"
	AutoFixDefaultBranch = "default_branch"
)

// Signoff says whether commits are signed off. It is written "auto", true or false.
type Signoff string

// The values of [Signoff].
const (
	SignoffAuto   Signoff = "auto"
	SignoffAlways Signoff = "true"
	SignoffNever  Signoff = "false"
)

// Check is a command that the repository names for itself.
type Check struct {
	Name    string   `json:"name,omitempty" doc:"Its name in reports; by default the command."`
	Command string   `json:"command" required:"true" doc:"A shell command that exits 0 when all is well."`
	Dir     string   `json:"dir,omitempty" is:"folder" doc:"The folder to run it in, from the repository's root."`
	Paths   []string `json:"paths,omitempty" is:"glob" doc:"Globs of the files that it covers; none means every file."`
	Kind    string   `json:"kind,omitempty" enum:"test,lint,build" doc:"What it proves; by default test, unless Poing knows the tool."`
}

// Provider is the operator's choice of model, from flags or the environment.
// Only the operator can name an address.
type Provider struct {
	Name    string
	Model   string
	APIBase string
	Price   string // of Model, as IN,CACHED,OUT

	ReasoningEffort string
}

// Default returns the settings of a repository with no poing.json.
func Default() Fix {
	return Fix{
		Engine:           "auto",
		Enabled:          true,
		AutoWorkAuthors:  "writers",
		AutoFix:          []string{AutoFixOwn},
		Signoff:          SignoffAuto,
		TestTimeout:      10 * time.Minute,
		SelectTestsAfter: 2 * time.Minute,
		MaxRetries:       3,
		MaxTokens:        400_000,
		MaxTime:          2 * time.Hour,
		BranchPrefix:     "fix/issue-",
		ResolveThreads:   true,
	}
}
