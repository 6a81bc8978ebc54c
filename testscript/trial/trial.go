// Package trial runs the spore on PATH over sample reports, apart from the user's own
// configuration, ledger and spores.
package trial

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed reports
var reports embed.FS

// Name is the spore that Define makes.
const Name = "q3"

// Trial is a directory that holds all that spore keeps.
type Trial struct{ Dir string }

// Start makes the directory, and points the XDG variables of this process into it.
func Start(dir string) (Trial, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Trial{}, err
	}
	t := Trial{dir}
	for _, variable := range t.Env() {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return t, err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return t, err
	}
	_, err = Output("config", "set", "home", filepath.Join(dir, "spores"))
	return t, err
}

// Env is what a shell needs to carry on with the trial.
func (t Trial) Env() []string {
	return []string{"XDG_CONFIG_HOME=" + filepath.Join(t.Dir, "config"), "XDG_STATE_HOME=" + filepath.Join(t.Dir, "state")}
}

// Define makes the spore, with the reports in its data directory.
func (t Trial) Define(options ...string) error {
	if _, err := Output(append([]string{"define", Name}, options...)...); err != nil {
		return err
	}
	files, err := fs.Sub(reports, "reports")
	if err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(t.Dir, "spores", Name, "data"), files)
}

// AddServer adds a provider of Chat Completions that costs nothing.
func AddServer(name, url string) error {
	_, err := Output("provider", "add", name, "--api", "chat", "--url", url, "--free")
	return err
}

// Output runs spore, and returns what it printed on stdout.
func Output(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("spore", args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("spore %s: %w\n%s", args[0], err, &stderr)
	}
	return string(stdout), nil
}

// Show prints a command as a shell would, and runs it in view.
func Show(args ...string) error {
	fmt.Println("\n$ spore", Quote(args...))
	cmd := exec.Command("spore", args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("spore %s: %w", args[0], err)
	}
	return nil
}

// Quote writes words for a shell to read.
func Quote(words ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./="
	var quoted []string
	for _, word := range words {
		if strings.Trim(word, plain) != "" {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted = append(quoted, word)
	}
	return strings.Join(quoted, " ")
}
