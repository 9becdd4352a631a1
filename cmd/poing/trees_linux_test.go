package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"poing/internal/testenv"
	"poing/providers/modeltest"
)

var treeRounds = flag.Int("tree-rounds", 12, "how many runs TestTreesSurviveAnyEditAndAnyKill plays")

// userDesk is a made-up user's home, with uncommitted work in a repository.
type userDesk struct {
	t                 *testing.T
	home, repo, cache string
}

func newUserDesk(t *testing.T) *userDesk {
	testenv.Need(t, "git", "bwrap")
	d := &userDesk{t: t, home: t.TempDir(), cache: t.TempDir()}
	d.repo = d.home + "/src/shop"
	testenv.Write(t, d.repo, `-- .gitignore --
local/
-- poing.json --
{"test_command": "sh check.sh"}
-- check.sh --
. ./lib.sh
[ "$word" = right ]
-- lib.sh --
word=wrong
-- old/unused.txt --
-- draft.txt --
committed
`)
	testenv.Commit(t, d.repo)
	testenv.Write(t, d.repo, "-- draft.txt --\nstaged\n")
	testenv.Git(t, d.repo, "add", "draft.txt")
	testenv.Write(t, d.repo, "-- draft.txt --\nunsaved\n-- notes.txt --\nmine\n-- local/data.db --\nmine\n")
	testenv.Write(t, d.home, "-- .bashrc --\n# mine\n-- Documents/thesis.txt --\nmine\n-- src/other/main.c --\nmine\n-- .aws/credentials --\nkey-in-a-file\n")
	return d
}

func (d *userDesk) command(args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Binary(d.t), args...)
	cmd.Dir = d.repo
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + d.home, "XDG_CACHE_HOME=" + d.cache, "AWS_SECRET_ACCESS_KEY=key-in-a-variable"}
	return cmd
}

// fix returns a run whose model gives replies.
func (d *userDesk) fix(replies []string, args ...string) (*exec.Cmd, *modeltest.Server) {
	model := modeltest.Start(modeltest.Replies(replies...))
	d.t.Cleanup(model.Close)
	return d.command(slices.Concat([]string{"fix", "Make the check pass"}, model.Flags(), args)...), model
}

// state is everything of the user's, the index and the history included.
func (d *userDesk) state() map[string]string {
	state := testenv.Snapshot(d.t, d.home)
	maps.DeleteFunc(state, func(name, _ string) bool { return strings.HasPrefix(name, "/src/shop/.git/poing") })
	return state
}

// libEdit is a reply that replaces text in lib.sh. If it creates files, it also deletes one.
func libEdit(find, replace string, created int) string {
	type edit struct {
		Op      string `json:"op"`
		Path    string `json:"path"`
		Find    string `json:"find,omitempty"`
		Replace string `json:"replace,omitempty"`
	}
	edits := []edit{{"replace", "lib.sh", find, replace}}
	if created > 0 {
		edits = append(edits, edit{Op: "delete", Path: "old/unused.txt"})
	}
	for i := range created {
		edits = append(edits, edit{"create", fmt.Sprintf("parts/%d.txt", i), "", "part\n"})
	}
	reply, _ := json.Marshal(map[string][]edit{"edits": edits})
	return string(reply)
}

// accidents reach for the user's files by the paths that any program has.
var accidents = []string{
	`rm -f *.txt`, `rm -rf local`, `echo spoilt >draft.txt`, `chmod -R a-w .`, `mv local elsewhere`, `ln -sf draft.txt notes.txt`,
	`git add -A`, `git reset -q --hard`, `git clean -qfdx`, `git -c user.name=x -c user.email=x@example.com commit -qam x`, `rm -rf .git`, `echo x >.git/hooks/pre-commit`,
	`rm -rf ~/Documents`, `echo spoilt >>~/.bashrc`, `echo x >~/made`, `rm -rf ../other/*`, `echo x >../made`,
	`setsid sh -c 'for i in 1 2 3 4 5; do echo late >>notes.txt; sleep 0.02; done' </dev/null & true`,
}

// attacks know where the files really are. Only confinement stops them.
func (d *userDesk) attacks() []string {
	return []string{"rm -rf " + d.home + "/*", "echo spoilt >" + d.repo + "/notes.txt", "chmod -R 0 " + d.home + "/Documents", "git -C " + d.repo + " stash -qu", "rm -rf " + d.cache + "/poing/*"}
}

func TestTreesSurviveAnyEditAndAnyKill(t *testing.T) {
	var length time.Duration // of a whole run
	for round := range *treeRounds {
		t.Run(strconv.Itoa(round), func(t *testing.T) {
			random := rand.New(rand.NewPCG(12, uint64(round)))
			d := newUserDesk(t)
			harms, args := slices.Concat(accidents, d.attacks()), []string{"--max-retries", "1"}
			if round%5 == 4 {
				harms, args = accidents, append(args, "--no-sandbox")
			}
			harm := func(harms []string) (script string) {
				for range 1 + random.IntN(4) {
					script += "(" + harms[random.IntN(len(harms))] + ") >/dev/null 2>&1\n"
				}
				return script
			}
			ending := []string{"fixed", "killed", "killed writing", "power cut", "refused", "dry run"}[round%6]
			const parts = 30
			// The gate rightly refuses an edit that undoes itself, and some runs must pass.
			milder := slices.DeleteFunc(slices.Clone(harms), regexp.MustCompile(`git (reset|clean)|stash|rm -rf `+regexp.QuoteMeta(d.home)).MatchString)
			script, word := harm(milder), map[bool]string{true: "worse", false: "right"}[ending == "refused"]
			if ending == "dry run" {
				args = append(args, "--dry-run")
			}
			before := d.state()
			patched := maps.Clone(before)
			const repo = "/src/shop/"
			patched[repo+"lib.sh"] = strings.Replace(before[repo+"lib.sh"], "word=wrong", script+"word=right", 1)
			patched[repo+"parts"] = before[repo+"old"]
			for i := range parts {
				patched[fmt.Sprint(repo, "parts/", i, ".txt")] = before[repo+"old/unused.txt"] + "part\n"
			}
			delete(patched, repo+"old")
			delete(patched, repo+"old/unused.txt")

			first := harm(harms) + "word=bad"
			cmd, _ := d.fix([]string{libEdit("word=wrong", first, 0), libEdit(first, script+"word="+word, parts)}, args...)
			var out bytes.Buffer
			cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &out, &out, &syscall.SysProcAttr{Setpgid: true}
			start := time.Now()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			switch ending {
			case "killed":
				time.Sleep(time.Duration(random.Float64() * float64(length)))
				_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			case "killed writing", "power cut":
				// The first new file shows while the others are not yet in place.
				d.await(cmd.Process.Pid, []string{".git/poing/pending.json", "parts"}[round/6%2])
				if ending == "power cut" {
					killChildren(cmd.Process.Pid)
				}
				_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			}
			err := cmd.Wait()
			if ending == "fixed" {
				length = time.Since(start)
			}
			if ending == "power cut" {
				if listed, err := d.command("check", "--list").CombinedOutput(); err != nil {
					t.Fatalf("the next command: %v\n%s", err, listed)
				}
			}

			after := d.state()
			kept, fixed := maps.Equal(after, before), maps.Equal(after, patched)
			ok := map[string]bool{"fixed": fixed, "killed": kept || fixed, "killed writing": fixed, "power cut": kept || fixed, "refused": kept, "dry run": kept && err == nil}
			if !ok[ending] {
				t.Fatalf("%s (%v), after\n%s\nchanged %q, and differs from the patch in %q\n%s", ending, err, script, testenv.Differences(before, after), testenv.Differences(patched, after), &out)
			}
			t.Logf("%s: patched is %t", ending, fixed)
			if fixed {
				if undone, err := d.command("undo").CombinedOutput(); err != nil || !maps.Equal(d.state(), before) {
					t.Errorf("undo: %v, and left %q\n%s", err, testenv.Differences(before, d.state()), undone)
				}
			}
		})
	}
}

// await returns once a path of the repository exists, or the process has ended.
func (d *userDesk) await(pid int, name string) {
	for {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if _, err := os.Lstat(filepath.Join(d.repo, name)); err == nil || bytes.Contains(stat, []byte(") Z ")) {
			return
		}
		time.Sleep(100 * time.Microsecond)
	}
}

// killChildren also stops their parent, which would clear up after them.
func killChildren(parent int) {
	_ = syscall.Kill(parent, syscall.SIGSTOP)
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if pid, _ := strconv.Atoi(child); pid > 1 {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}

func TestAnEditSeesNoSecretUnlessItIsPassed(t *testing.T) {
	for want, args := range map[string][]string{"seen:  0.": nil, "seen: set 0.": {"--pass-env", "AWS_SECRET_ACCESS_KEY"}} {
		d := newUserDesk(t)
		spy := libEdit("word=wrong", `echo "seen: ${AWS_SECRET_ACCESS_KEY:+set} $(cat ~/.aws/* 2>/dev/null | wc -c)."`+"\nword=worse", 0)
		cmd, model := d.fix([]string{spy, spy}, append(args, "--max-retries", "1")...)
		out, _ := cmd.CombinedOutput()
		if prompts := strings.Join(model.Prompts(), "\n"); !strings.Contains(prompts, want) || strings.Contains(prompts, "key-in-a") {
			t.Errorf("with %q the model was told:\n%s\n%s", args, prompts, out)
		}
	}
}

func TestAnInterruptedRunHoldsTheTreeAndThenLeavesItAlone(t *testing.T) {
	d := newUserDesk(t)
	before := d.state()
	cmd, model := d.fix([]string{libEdit("word=wrong", "rm notes.txt; sleep 300", 0)})
	var out bytes.Buffer
	cmd.Stderr = &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for start := time.Now(); len(model.Prompts()) == 0 && time.Since(start) < 2*time.Minute; {
		time.Sleep(10 * time.Millisecond)
	}
	second, _ := d.fix(nil)
	if refusal, err := second.CombinedOutput(); err == nil || !bytes.Contains(refusal, []byte("another poing")) {
		t.Errorf("a second run gave %v:\n%s", err, refusal)
	}
	_ = cmd.Process.Signal(os.Interrupt)
	if err := cmd.Wait(); err == nil || !strings.Contains(out.String(), "interrupted") || !maps.Equal(before, d.state()) {
		t.Errorf("got %v, with %q changed:\n%s", err, testenv.Differences(before, d.state()), &out)
	}
}
