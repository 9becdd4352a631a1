package sandbox

import (
	"fmt"
	"net"
	"os"
	"syscall"
)

// How Poing and a jail's first process talk. On the control socket only open
// files travel: once from the jail (handedFiles, then a listener for each
// port), and then four for each command: a line of its own and its streams.
// On the line go a call and, back, its status; closing it ends the command.

// handedFiles are the tree, /proc and the table of shared memory segments.
const handedFiles = 3

type initSettings struct {
	Root string // the tree
	// Local says that commands are a user's own checks: they have no limits, and may do all that stays in the view.
	Local  bool
	Limits Limits
	Ports  []int // to listen on, on the jail's own loopback
}

func socketPair() (*net.UnixConn, *os.File, error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	theirs := os.NewFile(uintptr(fds[1]), "socket")
	ours, err := unixConn(os.NewFile(uintptr(fds[0]), "socket"))
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// unixConn turns file into a connection, and closes it.
func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

func sendFiles(conn *net.UnixConn, files ...*os.File) error {
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	_, _, err := conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(fds...), nil)
	return err
}

func receiveFiles(conn *net.UnixConn, count int) ([]*os.File, error) {
	rights := make([]byte, syscall.CmsgSpace(4*count))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	}
	var files []*os.File
	messages, _ := syscall.ParseSocketControlMessage(rights[:size])
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	if len(files) != count {
		closeAll(files)
		return nil, fmt.Errorf("received %d files of %d", len(files), count)
	}
	return files, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
