package toolchain

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
)

// documents is the environment for reading PDF, XLSX and DOCX files.
const documents = "documents"

// Order is a request to install a toolchain.
type Order struct {
	Name string
	// With are extra conda packages, besides those that the name implies.
	With []string
	// Channel is a conda channel's name or URL.
	Channel string
	// Progress gets what micromamba prints.
	Progress io.Writer
}

// packagesOf gives the conda packages that a name stands for, if any.
func packagesOf(name string) []string {
	switch language, version, _ := strings.Cut(name, "-"); {
	case name == documents:
		return []string{"python", "pip", "poppler", "pypdf", "openpyxl", "python-docx"}
	case version == "" || strings.Trim(version, "0123456789.") != "":
	case language == "node":
		return []string{"nodejs=" + version}
	case language == "python":
		return []string{"python=" + version, "pip"}
	}
	return nil
}

// Remedy is the command that installs a missing toolchain.
func Remedy(name string) string {
	if packagesOf(name) == nil {
		return "spore env add " + name + " DIR"
	}
	return "spore env add " + name
}

// ownPrefix is where Install puts an environment. It cannot be built elsewhere and moved, since its files hold this path.
func ownPrefix(name string) (string, error) {
	data, err := config.DataDir()
	return filepath.Join(data, "environments", name), err
}

// Install uses micromamba to make a toolchain, or to add packages to one that it made earlier. It does not change a toolchain
// that was installed another way. The name is registered last, so no turn ever finds a new toolchain half installed.
func Install(settings *config.Config, order Order, path []string) (Environment, error) {
	if _, err := definition.PlainName(order.Name); err != nil {
		return Environment{}, fault.From(err, fault.Usage)
	}
	prefix, err := ownPrefix(order.Name)
	if err != nil {
		return Environment{}, err
	}
	found, missing := Find(settings, order.Name, path)
	packages := slices.Concat(packagesOf(order.Name), order.With)
	switch {
	case missing == nil && len(order.With) == 0:
		return found, nil
	case missing == nil && found.Added && found.Dir != prefix:
		return Environment{}, fault.New(fault.Usage, "the environment %s is %s, which spore did not install", order.Name, found.Dir).Hint("choose another name")
	case len(packages) == 0:
		return Environment{}, fault.New(fault.UnknownEnvironment, "spore does not know what to install for %s", order.Name).
			Hint("it knows node-VERSION, python-VERSION and %s; for any other, give a directory or --with PACKAGE", documents)
	case slices.ContainsFunc(packages, func(spec string) bool { return spec == "" || spec[0] == '-' }):
		return Environment{}, fault.New(fault.Usage, "--with takes a conda package, such as pandas or go=1.25")
	}
	micromamba, err := exec.LookPath(cmp.Or(os.Getenv("MAMBA_EXE"), "micromamba")) // its installer sets that, and leaves PATH alone
	if err != nil {
		return Environment{}, fault.New(fault.UnknownEnvironment, "installing %s takes micromamba, which is not on PATH", order.Name).
			Hint("get it from https://mamba.readthedocs.io, or install the toolchain another way and run spore env add %s DIR", order.Name)
	}
	lock, err := lockPrefixes(prefix)
	if err != nil {
		return Environment{}, err
	}
	defer lock.Close()

	verb := "install"
	if now, err := Find(settings, order.Name, nil); err != nil || now.Dir != prefix {
		verb = "create"
		if err := os.RemoveAll(prefix); err != nil { // what an interrupted installation left
			return Environment{}, err
		}
	}
	fmt.Fprintf(order.Progress, "installing %s in %s\n", strings.Join(packages, ", "), prefix)
	options := []string{verb, "--yes", "--prefix", prefix, "--override-channels", "--channel=" + order.Channel}
	command := exec.Command(micromamba, append(options, packages...)...)
	command.Stdout, command.Stderr = order.Progress, order.Progress
	var installed Environment
	if err = command.Run(); err != nil {
		err = fault.New(fault.UnknownEnvironment, "micromamba could not install %s: %w", strings.Join(packages, ", "), err).Hint("micromamba's error is above")
	} else {
		installed, err = Add(settings, order.Name, prefix)
	}
	if err != nil && verb == "create" {
		_ = os.RemoveAll(prefix) // else the next installation removes it
	}
	return installed, err
}

// lockPrefixes keeps two commands from changing the installed toolchains at the same time.
func lockPrefixes(prefix string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(prefix), 0o700); err != nil {
		return nil, err
	}
	return filelock.Whole().Open(filepath.Join(filepath.Dir(prefix), ".lock"), true)
}

// uninstall deletes a prefix if Install made it for that name.
func uninstall(name, dir string) error {
	prefix, err := ownPrefix(name)
	if err != nil || dir != prefix {
		return err
	}
	lock, err := lockPrefixes(prefix)
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(prefix), lock.Close())
}
