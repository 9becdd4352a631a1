// Package pgtest gives tests databases on a private PostgreSQL server, which
// listens on loopback and ends with the test's process.
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"poing/internal/testenv"
)

// script runs a server until its standard input is closed.
const script = `
bin=$1 dir=$2 port=$3
trap 'rm -rf "$dir"' EXIT
echo "$PASSWORD" >"$dir/password"
"$bin/initdb" --no-sync -U poing -A password --pwfile "$dir/password" -E UTF8 --locale C -D "$dir/data" || exit
"$bin/postgres" -D "$dir/data" -h 127.0.0.1 -p "$port" -k "$dir" &
read -r _
kill -QUIT $!
wait
`

// lifeline is kept reachable, since collecting it would close it.
var lifeline io.WriteCloser //nolint:unused // holding it is its use

// shell is the id of the process that runs the script.
var shell int

var server = sync.OnceValues(func() (string, error) {
	bin, err := filepath.EvalSymlinks(filepath.Join(testenv.Tools, "postgres"))
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "poing-postgres-")
	if err != nil {
		return "", err
	}
	log, err := os.CreateTemp("", "poing-postgres-*.log")
	if err != nil {
		return "", err
	}
	defer os.Remove(log.Name())
	defer log.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	listener.Close()

	password := rand.Text()
	cmd := exec.Command("sh", "-c", script, "sh", bin, dir, fmt.Sprint(port))
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = dir, log, log, append(os.Environ(), "PASSWORD="+password)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		const nobody = 65534
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return "", err
		}
	}
	if lifeline, err = cmd.StdinPipe(); err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	shell = cmd.Process.Pid
	address := fmt.Sprintf("postgres://poing:%s@127.0.0.1:%d/", password, port)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := execute(address, "SELECT 1"); err == nil {
			return address, nil
		} else if time.Now().After(deadline) {
			output, _ := os.ReadFile(log.Name())
			return "", fmt.Errorf("%w\n%s", err, output)
		}
	}
})

func execute(address, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, address+"postgres?sslmode=disable")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

// Database returns the URL of a new, empty database.
func Database(t testing.TB) string {
	t.Helper()
	testenv.Tool(t, "postgres")
	address, err := server()
	if err != nil {
		t.Fatalf("starting PostgreSQL: %v", err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	if err := execute(address, "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return address + name + "?sslmode=disable"
}
