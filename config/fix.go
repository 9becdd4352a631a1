// Package config reads a repository's poing.json and the operator's settings.
package config

import "time"

// Fix is a repository's settings, with defaults filled in.
type Fix struct {
	Provider         string
	Engine           string // auto, godot, unity, unreal or generic
	Enabled          bool
	AutoWorkOnIssues bool
	AutoWorkAuthors  string // writers or anyone
	Model            string
	FallbackModels   []string
	TestCommand      string
	SetupCommand     string
	Checks           []Check
	FormatCommand    string
	TestTimeout      time.Duration // per check
	MaxRetries       int
	MaxTokens        int           // per run
	MaxTime          time.Duration // per run
	BranchPrefix     string
	ResolveThreads   bool
	ProtectedPaths   []string
}

// Check is a command that the repository names for itself.
type Check struct {
	Name    string   `json:"name"`
	Command string   `json:"command"`
	Dir     string   `json:"dir,omitempty"`
	Paths   []string `json:"paths,omitempty"` // globs that it covers; none means every file
}

// Default returns the settings of a repository with no poing.json.
func Default() Fix {
	return Fix{
		Engine:          "auto",
		Enabled:         true,
		AutoWorkAuthors: "writers",
		TestTimeout:     10 * time.Minute,
		MaxRetries:      3,
		MaxTokens:       400_000,
		MaxTime:         2 * time.Hour,
		BranchPrefix:    "fix/issue-",
		ResolveThreads:  true,
	}
}
