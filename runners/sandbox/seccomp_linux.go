package sandbox

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

type op = unix.SockFilter

const (
	numberAt, archAt, firstArgumentAt = 0, 4, 16 // in struct seccomp_data
	x32Calls                          = 0x40000000
)

var (
	auditArch = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	allow     = op{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	// The kernel's keyring is inherited, whatever the namespaces.
	keyringCalls = []uint32{unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY}
)

func load(offset uint32) op { return op{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset} }

// when skips the next operations unless the test holds.
func when(test uint16, value uint32, operations uint8) op {
	return op{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: operations}
}

func fail(errno unix.Errno) op {
	return op{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}

// without starts a program that refuses calls. Another architecture's calls have other numbers, and get foreign.
func without(calls []uint32, foreign op) []op {
	program := []op{
		load(archAt), {Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: auditArch, Jt: 1}, foreign,
		load(numberAt), when(unix.BPF_JGE, x32Calls, 1), fail(unix.ENOSYS),
	}
	for _, number := range calls {
		program = append(program, when(unix.BPF_JEQ, number, 1), fail(unix.ENOSYS))
	}
	return program
}

// closeKeyring is the filter for a user's own checks, which may well be 32-bit programs.
func closeKeyring() error { return install(append(without(keyringCalls, allow), allow)) }

// filterSyscalls closes, for this process and all below it, the doors that
// namespaces leave open. Everything else is allowed.
func filterSyscalls() error {
	if auditArch == 0 {
		return fmt.Errorf("the sandbox runs on amd64 and arm64, not on %s", runtime.GOARCH)
	}
	program := without(slices.Concat(keyringCalls, []uint32{
		unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, // would get around the rules below
		unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
	}), fail(unix.ENOSYS))
	// It could fill a disk between two measurements. Callers fall back on writing.
	program = append(program, when(unix.BPF_JEQ, unix.SYS_FALLOCATE, 1), fail(unix.EOPNOTSUPP))
	for _, rule := range []struct {
		number uint32
		test   uint16
		value  uint32
	}{
		// In a user namespace of its own a command could mount unmeasured file systems.
		{unix.SYS_CLONE, unix.BPF_JSET, unix.CLONE_NEWUSER},
		{unix.SYS_UNSHARE, unix.BPF_JSET, unix.CLONE_NEWUSER},
		// A virtual machine's sockets to its host belong to no network namespace.
		{unix.SYS_SOCKET, unix.BPF_JEQ, unix.AF_VSOCK},
	} {
		program = append(program, when(unix.BPF_JEQ, rule.number, 4),
			load(firstArgumentAt), when(rule.test, rule.value, 1), fail(unix.EPERM), allow)
	}
	return install(append(program, allow))
}

func install(program []op) error {
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&filter)))
	if errno != 0 || thread != 0 {
		return fmt.Errorf("filtering system calls: %w", errno)
	}
	return nil
}
