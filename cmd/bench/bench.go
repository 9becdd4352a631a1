package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// bench is a measure under way. It is as much of a [testing.TB] as the
// end-to-end tests' scenery needs, so that both use the same.
type bench struct {
	testing.TB // nil
	*options
	out io.Writer

	ctx      context.Context
	cleanups []func()
	failed   bool
}

// fatal is what a bench panics with when it cannot go on.
type fatal struct{ error }

// try runs take, and then undoes all that it set up.
func (b *bench) try(ctx context.Context, take func(*bench)) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	inner := &bench{options: b.options, out: b.out, ctx: ctx}
	defer func() {
		cause := recover()
		cancel()
		for _, cleanup := range slices.Backward(inner.cleanups) {
			cleanup()
		}
		if f, ok := cause.(fatal); ok {
			err = f.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	take(inner)
	return nil
}

// part runs take with servers and folders that end when it does.
func (b *bench) part(take func(*bench)) { b.check(b.try(b.ctx, take)) }

func (b *bench) check(err error) {
	if err != nil {
		b.failed = true
		panic(fatal{err})
	}
}

func (b *bench) Fatal(args ...any)                 { b.Fatalf("%s", fmt.Sprint(args...)) }
func (b *bench) Fatalf(format string, args ...any) { b.check(fmt.Errorf(format, args...)) }
func (b *bench) Skipf(format string, args ...any)  { b.Fatalf(format, args...) }
func (b *bench) Failed() bool                      { return b.failed }
func (b *bench) Helper()                           {}
func (b *bench) Context() context.Context          { return b.ctx }
func (b *bench) Cleanup(f func())                  { b.cleanups = append(b.cleanups, f) }

func (b *bench) Logf(format string, args ...any) {
	if b.verbose || b.failed {
		fmt.Fprintf(os.Stderr, format+"\n", args...)
	}
}

func (b *bench) TempDir() string {
	dir, err := os.MkdirTemp("", "poing-bench-")
	b.check(err)
	b.Cleanup(func() {
		// The sandbox's layers hold folders that are closed to their owner.
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		_ = os.RemoveAll(dir)
	})
	return dir
}

func (b *bench) read(name string) string {
	content, err := os.ReadFile(name)
	b.check(err)
	return string(content)
}

func (b *bench) write(name, content string) {
	b.check(os.MkdirAll(filepath.Dir(name), 0o755))
	b.check(os.WriteFile(name, []byte(content), 0o644))
}
