// Command bench measures the real poing binary beside its peers, on the same
// repositories, tasks and model server, and prints each figure with its target.
//
//	go run ./cmd/bench [FLAG...] [MEASURE...]
//
// With no measure it takes all whose inputs were given. It runs on Linux, and
// all its servers listen on loopback. docs/benchmarks.md has the methods.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"poing/cmd/bench/locate"
	"poing/internal/testenv"
)

// measure is one thing that can be measured.
type measure struct {
	name, about string
	needs       []string // flags that it cannot do without
	take        func(*bench)
}

var measures = []measure{
	{"idle", "the idle server's memory, and the time to start", nil, measureIdle},
	{"fix", "time and memory of a local fix, beside aider", nil, measureFix},
	{"tokens", "input tokens for real fixes, beside aider", []string{"tasks", "clones"}, measureTokens},
	{"quixbugs", "programs repaired per token, beside aider and mini-swe-agent", []string{"quixbugs", "ollama", "model"}, measureQuixBugs},
	{"push", "webhook to push, beside a shallow clone, commit and push", nil, measurePush},
	{"overlap", "webhook to push with a slow model and a slow suite", nil, measureOverlap},
	{"suites", "the same on real repositories, beside their CI by hand", []string{"suites"}, measureSuites},
	{"deliveries", "deliveries stored per second", nil, measureDeliveries},
	{"runs", "runs per minute, by processes and history", nil, measureRuns},
	{"commands", "every command, on each repository", nil, measureCommands},
	{"flows", "the pull request and issue flows, with their calls to GitHub", nil, measureFlows},
	{"dashboard", "the dashboard's pages, by history", nil, measureDashboard},
	{"edits", "how edits that models wrote are placed or refused", []string{"edits", "clones"}, measureEdits},
	{"locate", "how often the files of a real fix rank first, beside BM25", []string{"issues", "clones"}, func(b *bench) {
		b.locate.Clones = b.clones
		b.check(locate.Score(b.ctx, b.locate, b.out))
	}},
	{"weights", "the ranking's weights, fitted and checked across repositories", []string{"fit"}, func(b *bench) { b.check(locate.Fit(b.fit, b.out)) }},
}

// options are the flags.
type options struct {
	files, threads            []int
	repos, mirrors            []string
	suites                    string
	keep                      string
	repeat                    int
	deliveries, runs, history int
	wanted, programs          []string
	tasks, edits, clones      string
	quixbugs, ollama, model   string
	locate                    locate.Options
	fit                       []string
	verbose                   bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand(os.Stdout).ExecuteContext(ctx)
	if stop(); err != nil {
		os.Exit(1)
	}
}

func newCommand(out io.Writer) *cobra.Command {
	o := &options{}
	cmd := &cobra.Command{Use: "bench [MEASURE...]", Long: "Measures:", SilenceUsage: true, Args: cobra.OnlyValidArgs}
	for _, m := range measures {
		cmd.ValidArgs = append(cmd.ValidArgs, m.name)
		cmd.Long += fmt.Sprintf("\n  %-11s %s", m.name, m.about)
	}
	flags := cmd.Flags()
	flags.IntSliceVar(&o.files, "files", []int{2000, 15_000}, "`SIZES` of the generated repositories; push and overlap take the last")
	flags.StringArrayVar(&o.repos, "repo", nil, "also use the HEAD of the git repository in `DIR`; may be repeated")
	flags.IntVar(&o.repeat, "repeat", 5, "take the median of `N` timings")
	flags.StringSliceVar(&o.wanted, "tools", []string{"poing", "aider", "mini-swe-agent"}, "fix, tokens, quixbugs: run only these `TOOLS`")
	flags.StringVar(&o.keep, "keep", filepath.Join(testenv.Tools, "bench"), "keep the peers and the repositories in `DIR`")
	flags.IntSliceVar(&o.threads, "threads", []int{1, 10, 100}, "flows: `COUNTS` of review threads")
	flags.IntVar(&o.deliveries, "deliveries", 5000, "deliveries: send `N`")
	flags.IntVar(&o.runs, "runs", 60, "runs: finish `N` in each set-up")
	flags.IntVar(&o.history, "history", 100_000, "runs, dashboard: `N` finished runs make a long history")
	flags.StringVar(&o.suites, "suites", "", "suites: the `FILE` of repositories")
	flags.StringSliceVar(&o.mirrors, "mirror", nil, "suites: the `HOSTS` that installs may reach")
	flags.StringVar(&o.tasks, "tasks", "", "tokens: the `FILE` of tasks")
	flags.StringVar(&o.edits, "edits", "", "edits: the `FILE` of edits")
	flags.StringVar(&o.clones, "clones", "", "tokens, edits, locate: the `DIR` that holds a clone of each OWNER/NAME as NAME")
	flags.StringVar(&o.quixbugs, "quixbugs", "", "quixbugs: a checkout of jkoppel/QuixBugs in `DIR`")
	flags.StringSliceVar(&o.programs, "programs", nil, "quixbugs: only these `NAMES`")
	flags.StringVar(&o.ollama, "ollama", "", "quixbugs: the `URL` of an Ollama server")
	flags.StringVar(&o.model, "model", "", "quixbugs: the `NAME` of one of its models")
	flags.StringVar(&o.locate.Issues, "issues", "", "locate: the `FILE` of issues")
	flags.StringVar(&o.locate.Dump, "dump", "", "locate: write the signals of each issue's best files to `FILE`")
	flags.StringVar(&o.locate.Provider.Name, "provider", "none", "locate: also use the embeddings of provider `NAME`")
	flags.StringVar(&o.locate.Provider.APIBase, "api-base", "", "locate: that provider's `URL`")
	flags.StringVar(&o.locate.Vectors, "vectors", "", "locate: cache vectors in `DIR`")
	flags.StringSliceVar(&o.fit, "fit", nil, "weights: the `FILES` that --dump wrote")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "print the details behind the figures")

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if min(o.repeat, o.deliveries, o.runs) < 1 {
			return errors.New("--repeat, --deliveries and --runs must be 1 or more")
		}
		fmt.Fprintln(out, hardware())
		var failures []error
		for _, m := range measures {
			if len(names) > 0 && !slices.Contains(names, m.name) || cmd.Context().Err() != nil {
				continue
			}
			fmt.Fprintf(out, "\n%s: %s\n", m.name, m.about)
			switch missing := slices.DeleteFunc(slices.Clone(m.needs), flags.Changed); {
			case len(missing) > 0 && len(names) > 0:
				failures = append(failures, fmt.Errorf("%s needs --%s", m.name, missing[0]))
			case len(missing) > 0:
				fmt.Fprintf(out, "  not taken: it needs --%s\n", missing[0])
			default:
				b := &bench{options: o, out: out}
				if err := b.try(cmd.Context(), m.take); err != nil {
					failures = append(failures, fmt.Errorf("%s: %w", m.name, err))
				}
			}
		}
		return errors.Join(append(failures, cmd.Context().Err())...)
	}
	return cmd
}
