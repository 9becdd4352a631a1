package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"poing/app/github"
	"poing/runners/sandbox"
)

// The flags that serve, event and fix --repo share.

// readEnvironment gives each flag that was not typed the value of its variable.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "POING_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := strings.TrimSpace(os.Getenv(name)); value != "" && !flag.Changed {
			if bad := flag.Value.Set(value); bad != nil {
				err = errors.Join(err, fmt.Errorf("%s is not a valid --%s: %w", name, flag.Name, bad))
			}
		}
	})
	return err
}

// addSandboxFlags is for every command that runs code from GitHub.
func addSandboxFlags(f *pflag.FlagSet, o *sandbox.Options) {
	f.BoolVar(&o.Disabled, noSandbox, false, "run repositories' code unconfined; only for a disposable machine")
	f.Var(list{&o.AllowHosts}, "allow-host", "the only public `HOSTS` that dependency installs may reach")
	f.Var(list{&o.Mirrors}, "mirror", "`HOSTS` that dependency installs may reach at a private address")
	f.Var(byteSize{&o.Limits.Memory}, "max-memory", "the memory that one run's commands may use (default 4 GiB)")
	f.Var(byteSize{&o.Limits.Disk}, "max-disk", "how much one run's commands may write (default 10 GiB)")
	f.Var(byteSize{&o.Limits.Output}, "max-output", "how much one command may print (default 256 MiB)")
}

func addPaceFlag(f *pflag.FlagSet, pace *int) {
	*pace = github.DefaultPace
	usage := fmt.Sprintf("write at most `N` replies a minute; 0 is no limit (default %d)", *pace)
	f.Func("github-writes-per-minute", usage, func(text string) (err error) {
		if *pace, err = strconv.Atoi(text); err != nil || *pace < 0 {
			return errors.New("give a whole number, or 0 for no pacing")
		}
		return nil
	})
}

// list is a flag of names, with commas or spaces between them.
type list struct{ names *[]string }

func (list) Type() string     { return "LIST" }
func (l list) String() string { return strings.Join(*l.names, ",") }

func (l list) Set(text string) error {
	*l.names = append(*l.names, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
	return nil
}

// byteSize is a flag such as 512MB or 4GiB.
type byteSize struct{ bytes *int64 }

func (byteSize) Type() string { return "SIZE" }

func (s byteSize) String() string {
	if *s.bytes == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*s.bytes))
}

func (s byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n < 1<<20 || n > math.MaxInt64 {
		return errors.New("write a size of at least 1MiB, such as 512MiB or 20GB")
	}
	*s.bytes = int64(n)
	return nil
}
