package sandbox

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
)

// ABIVariable names the variable that lowers the Landlock ABI, to try what an older kernel would do.
const ABIVariable = "SPORE_LANDLOCK_ABI"

// CheckKernel refuses a kernel on which nothing can be confined. It starts no process.
func CheckKernel(mode Mode) error {
	_, err := landlockABI(mode)
	return err
}

func landlockABI(mode Mode) (int, error) {
	if mode == Unsafe {
		return 0, nil
	}
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	abi := int(version)
	if text := os.Getenv(ABIVariable); text != "" {
		limit, err := strconv.Atoi(text)
		if err != nil || limit < 0 {
			return 0, fault.New(fault.Usage, "%s is %q, not a version number", ABIVariable, text).Hint("unset it")
		}
		abi = min(abi, limit)
	}
	switch {
	case errno == unix.EOPNOTSUPP:
		return 0, fault.New(fault.ContainFailed, "Landlock is turned off in this kernel").Hint("add landlock to the lsm= boot parameter, and reboot")
	case errno != 0 || abi < 1:
		return 0, fault.New(fault.ContainFailed, "this kernel offers no Landlock").
			Hint("use Linux 5.13 or newer with CONFIG_SECURITY_LANDLOCK; in a container, allow the landlock system calls")
	}
	return abi, nil
}

// shortages are the remedies for what a process or a machine has run out of.
var shortages = []struct {
	errno  unix.Errno
	remedy string
}{
	{unix.ENFILE, "close some programs, or raise fs.file-max in /etc/sysctl.d, as root"}, // first, since its text contains the next error's text
	{unix.EMFILE, "raise the limit on open files, as with `ulimit -n 1024` or systemd's LimitNOFILE="},
	{unix.EAGAIN, "raise the limit on processes, as with `ulimit -u` or systemd's TasksMax=, or end some"},
	{unix.ENOMEM, "free some memory, or raise the limit on it"},
}

// shortage returns the remedy if an error is one of the shortages. It compares text, since only the text of an error crosses from
// another process.
func shortage(err error) (remedy string) {
	for _, short := range shortages {
		if strings.Contains(err.Error(), short.errno.Error()) {
			return short.remedy
		}
	}
	return ""
}

// BlamePath gives its own hint to a failure that is due to one path, and not to the machine's settings.
func BlamePath(err error) error {
	path, ok := errors.AsType[*os.PathError](err)
	if _, typed := errors.AsType[*fault.Error](err); typed || !ok || path.Op != "open" || shortage(err) != "" {
		return err
	}
	return fault.New(fault.ContainFailed, "cannot build the sandbox: %w", err).Hint("check that the path is there and open to its owner, and try again")
}

// explain adds to a failure to build a sandbox the remedy that fits this machine.
func explain(err error, mode Mode, program string) *fault.Error {
	if typed, ok := errors.AsType[*fault.Error](BlamePath(err)); ok && (typed.Next != "" || typed.Type == fault.Usage) {
		return typed
	}
	failure := fault.New(fault.ContainFailed, "cannot build the sandbox: %w", err)
	if remedy := shortage(err); remedy != "" {
		return failure.Hint("%s", remedy)
	}
	if mode != Contained {
		return failure.Hint("run `spore doctor`")
	}
	return failure.Hint("%s; or give up namespaces with `spore config set contain off`", remedy(machine{os.DirFS("/"), os.Geteuid() == 0}, program))
}

func disabledNamespace() string { return machine{files: os.DirFS("/")}.disabledNamespace() }

func remedy(host machine, program string) string {
	switch setting := host.disabledNamespace(); {
	case setting != "":
		return "allow namespaces with " + setSysctl(setting+"=15000")
	case !host.root && host.sysctl("kernel.unprivileged_userns_clone") == "0":
		return "allow user namespaces with " + setSysctl("kernel.unprivileged_userns_clone=1")
	case host.has(".dockerenv") || host.has("run/.containerenv"):
		return "start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
	case host.sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
		quoted := "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"
		return "let AppArmor allow its namespaces with `" + quoted +
			" --apparmor | sudo tee /etc/apparmor.d/spore-confine && sudo apparmor_parser -r /etc/apparmor.d/spore-confine`"
	}
	return "check that nothing forbids or has used up namespaces here (systemd's RestrictNamespaces=, a seccomp filter, a chroot, the user.max_*_namespaces sysctls)"
}

// setSysctl is a command that changes a kernel setting now, and for every later boot.
func setSysctl(assignment string) string {
	const file = "/etc/sysctl.d/99-spore.conf"
	return "`echo " + assignment + " | sudo tee -a " + file + " && sudo sysctl -p " + file + "`, which needs root and lasts through a reboot"
}
