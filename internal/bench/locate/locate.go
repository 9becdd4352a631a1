// Command locate measures how well Poing finds the files that an issue's real
// fix changed, beside plain BM25.
//
//	go run ./internal/bench/locate [flags] ISSUES.jsonl CLONES
//
// Each line of ISSUES.jsonl has instance_id, repo (OWNER/NAME), base_commit,
// problem_statement and gold_files. CLONES holds a git clone of each repository,
// bare or not, under its NAME.
//
// With -dump it also saves the evidence for each issue's best files, from which
//
//	go run ./internal/bench/locate -fit DUMP...
//
// fits the final weights of fixer/retrieve/rank.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"poing/config"
	"poing/fixer/retrieve"
	"poing/providers/catalog"
)

// issue is a row of the data file.
type issue struct {
	ID     string   `json:"instance_id"`
	Repo   string   `json:"repo"`
	Commit string   `json:"base_commit"`
	Text   string   `json:"problem_statement"`
	Gold   []string `json:"gold_files"`
}

type options struct {
	baseline bool
	dump     string
	fit      bool
	provider config.Provider
	vectors  string
}

func main() {
	var opts options
	flag.BoolVar(&opts.baseline, "bm25", true, "also rank with plain BM25")
	flag.StringVar(&opts.dump, "dump", "", "write the signals of each issue's best files to `FILE`")
	flag.BoolVar(&opts.fit, "fit", false, "fit weights to dumps, and check them across repositories")
	flag.StringVar(&opts.provider.Name, "provider", "none", "also use the embeddings of provider `NAME`")
	flag.StringVar(&opts.provider.APIBase, "api-base", "", "the provider's `URL`")
	flag.StringVar(&opts.vectors, "vectors", "", "cache vectors in `DIR`")
	flag.Parse()
	if err := run(context.Background(), opts, flag.Args(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "locate:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, opts options, args []string, out io.Writer) error {
	if opts.fit {
		return fitDumps(args, out)
	}
	if len(args) != 2 {
		return errors.New("usage: locate [flags] ISSUES.jsonl CLONES")
	}
	issues, err := readLines[issue](args[0])
	if err != nil {
		return err
	}
	connection, err := catalog.Open(ctx, catalog.Options{Operator: opts.provider})
	if err != nil {
		return err
	}
	warn := func(text string) { fmt.Fprintln(os.Stderr, text) }
	withVectors := retrieve.Options{Embedder: connection.Embedder, VectorDir: opts.vectors, Notify: warn}
	var samples []sample
	var plain, lexical, fused tally
	var repo *repository
	defer func() { repo.close() }()
	for _, issue := range issues {
		if dir := filepath.Join(args[1], path.Base(issue.Repo)); repo == nil || repo.dir != dir {
			repo.close()
			if repo, err = openRepository(dir); err != nil {
				return err
			}
		}
		tree, err := repo.tree(issue.Commit)
		if err != nil {
			return fmt.Errorf("%s: %w", issue.ID, err)
		}
		ranking, err := retrieve.New(tree, retrieve.Options{}).Rank(ctx, issue.Text)
		if err != nil {
			return fmt.Errorf("%s: %w", issue.ID, err)
		}
		samples = append(samples, sampleOf(issue, ranking))
		lexical.add(samples[len(samples)-1].Paths, issue.Gold)
		if withVectors.Embedder != nil {
			if ranking, err = retrieve.New(tree, withVectors).Rank(ctx, issue.Text); err != nil {
				return fmt.Errorf("%s: %w", issue.ID, err)
			}
			fused.add(sampleOf(issue, ranking).Paths, issue.Gold)
		}
		if opts.baseline {
			plain.add(repo.bm25(tree, issue.Text), issue.Gold)
		}
	}
	printHeading(out, fmt.Sprint(len(issues), " issues"))
	plain.print(out, "BM25")
	lexical.print(out, "Poing")
	fused.print(out, "+vectors")
	if opts.dump != "" {
		return writeLines(opts.dump, samples)
	}
	return nil
}

var cuts = [...]int{1, 3, 5, 10}

func printHeading(out io.Writer, subject string) {
	fmt.Fprintf(out, "%s; every file of the fix in the top\n%-8s %6d %6d %6d %6d\n", subject, "", cuts[0], cuts[1], cuts[2], cuts[3])
}

// tally counts the rankings that have every file of the fix above each cut.
type tally struct {
	issues int
	hits   [len(cuts)]int
}

func (t *tally) add(ranked, gold []string) {
	t.issues++
	for i, cut := range cuts {
		top := ranked[:min(len(ranked), cut)]
		if !slices.ContainsFunc(gold, func(file string) bool { return !slices.Contains(top, file) }) {
			t.hits[i]++
		}
	}
}

func (t *tally) print(out io.Writer, name string) {
	if t.issues == 0 {
		return
	}
	fmt.Fprintf(out, "%-8s", name)
	for _, hits := range t.hits {
		fmt.Fprintf(out, " %5.1f%%", 100*float64(hits)/float64(t.issues))
	}
	fmt.Fprintln(out)
}

func readLines[T any](name string) (rows []T, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		var row T
		if err := decoder.Decode(&row); err != nil {
			return nil, fmt.Errorf("reading row %d of %s: %w", len(rows)+1, name, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func writeLines[T any](name string, rows []T) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	for _, row := range rows {
		err = errors.Join(err, encoder.Encode(row))
	}
	return errors.Join(err, file.Close())
}
