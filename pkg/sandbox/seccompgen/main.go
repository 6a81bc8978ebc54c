//go:build cgo

// Seccompgen compiles the sandbox's system call filters to BPF, in the directory that it is given.
// It is a module of its own because libseccomp needs cgo, and spore's binaries are static.
package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	seccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"
)

// lastReviewed is the newest system call that the rules were written for. Later ones, such as fchmodat2, fail as they would on an
// older kernel. So none becomes a way around a rule.
const lastReviewed = 451

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "seccompgen:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: seccompgen DIRECTORY")
	}
	filters := map[string][]rule{
		"contained":         slices.Concat(always(), withListener()),
		"uncontained":       slices.Concat(always(), withoutNamespaces()),
		"no-unix-sockets":   slices.Concat(always(), withoutNamespaces(), beforeSocketRights()),
		"watched":           watched(),
		"contained-watched": always(),
		"contained-sockets": slices.Concat(always(), withListener(), sockets()),
		"watched-sockets":   slices.Concat(watched(), sockets()),
	}
	for name, rules := range filters {
		for goarch, arch := range map[string]seccomp.ScmpArch{"amd64": seccomp.ArchAMD64, "arm64": seccomp.ArchARM64} {
			if err := compile(filepath.Join(args[0], name+"."+goarch+".bpf"), arch, rules); err != nil {
				return fmt.Errorf("%s for %s: %w", name, goarch, err)
			}
		}
	}
	return nil
}

func compile(path string, arch seccomp.ScmpArch, rules []rule) error {
	filter, err := newFilter(arch)
	if err != nil {
		return err
	}
	defer filter.Release()
	for _, rule := range rules {
		action := seccomp.ActErrno.SetReturnCode(int16(rule.errno))
		if rule.errno == 0 {
			action = seccomp.ActNotify
		}
		call, err := seccomp.GetSyscallFromName(rule.call)
		if err == nil {
			err = filter.AddRuleConditional(call, action, rule.when)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", rule.call, err)
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	// libseccomp cannot compare call numbers. This also refuses x32, whose numbers have a high bit set.
	err = binary.Write(file, binary.LittleEndian, []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: lastReviewed, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
	})
	if err == nil {
		err = filter.ExportBPF(file)
	}
	return errors.Join(err, file.Close())
}

// newFilter allows every call of one architecture, and kills a process that uses another's.
func newFilter(arch seccomp.ScmpArch) (*seccomp.ScmpFilter, error) {
	filter, err := seccomp.NewFilter(seccomp.ActAllow)
	if err != nil {
		return nil, err
	}
	const binarySearch = 2 // the kernel tries every call number when it loads a filter
	return filter, errors.Join(filter.SetOptimize(binarySearch), filter.RemoveArch(seccomp.ArchNative), filter.AddArch(arch), filter.SetBadArchAction(seccomp.ActKillProcess))
}
