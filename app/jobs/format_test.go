package jobs

import (
	"bytes"
	"compress/gzip"
	"context"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"poing/app/bot"
	"poing/fixer"
	"poing/internal/testenv"
)

var record = flag.Bool("record", false, "write the databases of the newest format to testdata, once for each new migration")

func formats(t testing.TB) int {
	files, err := fs.Glob(migrationFiles, "migrations/*.sql")
	if err != nil {
		t.Fatal(err)
	}
	return len(files)
}

func (s *scene) fixture(name string) string {
	if s.opts.DatabaseURL != "" {
		return "testdata/" + name + ".postgres.sql.gz"
	}
	return "testdata/" + name + ".sqlite.gz"
}

// postgres runs one of PostgreSQL's programs on the scene's database.
func (s *scene) postgres(input []byte, program string, args ...string) []byte {
	cmd := exec.Command(testenv.Tool(s, "postgres/"+program), append(args, "--dbname", s.opts.DatabaseURL)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), s.Output()
	out, err := cmd.Output()
	s.must(err)
	return out
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// recordFormat saves a database that holds a finished run, one whose server
// was killed in it, and one that nobody has looked at.
func recordFormat(s *scene) {
	p := s.open()
	p.name = "old-machine"
	done := p.abandon("shop#1", "finished")
	done.Record(fixer.Event{Phase: fixer.Asking, Prompt: "Fix the total"})
	s.must(done.finish(bot.Report{Status: "fixed", Result: &fixer.Result{Diff: "+total"}}))
	s.must(p.abandon("shop#2", "killed").Save(s.Context(), "pushed", []byte("abc")))
	p.ask("shop#2", "received")
	p.exec(`UPDATE runs SET finished_at = 4102444800000 WHERE finished_at > 0`) // so that it is never pruned
	p.exit()

	data, err := os.ReadFile(filepath.Join(s.opts.Dir, "poing.db"))
	if s.opts.DatabaseURL != "" {
		data, err = s.postgres(nil, "pg_dump", "--no-owner"), nil
	}
	s.must(err)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	for line := range bytes.Lines(data) {
		// Older psql programs do not know these two commands.
		if !bytes.HasPrefix(line, []byte(`\restrict`)) && !bytes.HasPrefix(line, []byte(`\unrestrict`)) {
			_, _ = w.Write(line)
		}
	}
	s.must(w.Close())
	s.must(os.WriteFile(s.fixture(fmt.Sprint("format-", formats(s))), packed.Bytes(), 0o644))
}

func (s *scene) restore(name string) {
	packed, err := os.ReadFile(s.fixture(name))
	s.must(err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	s.must(err)
	data, err := io.ReadAll(r)
	s.must(err)
	if s.opts.DatabaseURL != "" {
		s.postgres(data, "psql", "--no-psqlrc", "--set", "ON_ERROR_STOP=1")
	} else {
		s.must(os.WriteFile(filepath.Join(s.opts.Dir, "poing.db"), data, 0o600))
	}
}

func TestEveryFormatOpensAndGoesOn(t *testing.T) {
	t.Parallel()
	if *record {
		onBoth(t, recordFormat)
		return
	}
	for format := 1; format <= formats(t); format++ {
		onBoth(t, func(s *scene) {
			s.restore(fmt.Sprint("format-", format))
			p := s.open()
			p.exec(`UPDATE runs SET due = 1`) // whatever the clock said when it was recorded
			h, calls := stepper()
			run := p.work(h).await(p.ask("shop#1", "finished"), "fixed")
			events, err := p.Timeline(s.Context(), run)
			if err != nil || len(events) != 1 || events[0].Prompt != "Fix the total" || run.Report.Result.Diff != "+total" {
				s.Errorf("format %d: %+v with %+v: %v", format, run, events, err)
			}
			killed := next(s, calls, "killed")
			if memo, err := killed.Journal.Load(s.Context(), "pushed"); string(memo) != "abc" {
				s.Errorf("format %d: the journal holds %q: %v", format, memo, err)
			}
			killed.end <- nil
			next(s, calls, "received").end <- nil
			p.ask("shop#3", "new")
			next(s, calls, "new")
		})
	}
}

// The first release's binary wrote this database, and was killed with one run
// at each of the stages below.
func TestTheFirstReleasesDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.restore("first-release")
		s.opts.History = 100 * 365 * 24 * time.Hour
		p := s.open()
		runs, err := p.List(s.Context(), Filter{}, 10)
		s.must(err)
		slices.Reverse(runs)
		if len(runs) != 8 || runs[1].RetryOf != runs[0].ID || runs[2].Status != Applied || runs[3].Status != Ignored || runs[6].Status != Paused {
			s.Fatalf("%+v", runs)
		}
		fixedRun, running, queued, paused, admitting := runs[0], runs[4], runs[5], runs[6], runs[7]
		if found, _ := p.listed(Filter{Search: "goodbye #1", Status: "fixed"}, 10); !slices.Equal(found, []string{fixedRun.Request.Identity}) {
			s.Errorf("a search finds %v", found)
		}
		p.exec(`UPDATE totals SET day = $1`, day(time.Now()))
		sum, err := p.Summarize(s.Context(), "acme/greeter", 1)
		if err != nil || fmt.Sprint(sum.Results) != "map[clean:1 fixed:1]" || sum.Fixes != 1 || sum.Unpriced != fixedRun.Tokens || p.count(`pulls`) != 1 {
			s.Errorf("%+v: %v", sum, err)
		}

		p.exec(`UPDATE runs SET due = 1`) // whatever the clock said when it was written
		worked := make(chan string, 10)
		p.work(handler{handle: func(ctx context.Context, run bot.Run) (bot.Report, error) {
			if task, err := run.Journal.Load(ctx, "task"); run.ID == running.ID && task == nil {
				s.Errorf("the running run lost its journal: %v", err)
			}
			worked <- run.ID
			return fixed, nil
		}})
		var order []string
		for _, run := range []Run{running, queued, paused, admitting} {
			p.await(run.ID, "fixed")
			order = append(order, receive(s, worked))
		}
		if slices.Index(order, running.ID) > slices.Index(order, queued.ID) || len(worked) > 0 {
			s.Errorf("they ran as %v, and %d more", order, len(worked))
		}
	})
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		p := s.open()
		p.exec(`INSERT INTO poing_migrations (version_id, is_applied) VALUES (999, TRUE)`)
		p.exit()
		if _, err := Open(s.Context(), s.opts); err == nil || !strings.Contains(err.Error(), "upgrade Poing") {
			s.Errorf("got %v", err)
		}
	})
}

func TestABadDatabaseIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	s := newScene(t, "")
	path, content := filepath.Join(s.opts.Dir, "poing.db"), strings.Repeat("not a database ", 100)
	s.must(os.WriteFile(path, []byte(content), 0o600))
	_, err := Open(t.Context(), s.opts)
	if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), path) || string(after) != content {
		t.Errorf("got %v", err)
	}
	s.opts.DatabaseURL = "postgres://poing:hunter2@[bad"
	if _, err := Open(t.Context(), s.opts); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
