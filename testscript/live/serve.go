package main

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

func serveLlama(m model, window int, options ...string) (url string, stop func(), err error) {
	program, err := install("llama-server", llamaPkg)
	if err != nil {
		return "", nil, err
	}
	return serve("llama", "/health", func(port string) *exec.Cmd {
		cmd := exec.Command(cmp.Or(os.Getenv("LLAMA_SERVER"), program), append([]string{
			"--model", m.file(), "--host", "127.0.0.1", "--port", port, "--offline",
			"--ctx-size", strconv.Itoa(window), "--parallel", "1", "--temp", "0", "--jinja"}, options...)...)
		cmd.Env = []string{"HOME=" + dir}
		return cmd
	})
}

// serve starts a server on a free port, and waits until it answers at the path.
func serve(name, path string, command func(port string) *exec.Cmd) (url string, stop func(), err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", nil, err
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	listener.Close()
	output, err := os.Create(dir + "/" + name + ".log")
	if err != nil {
		return "", nil, err
	}
	defer output.Close()

	cmd := command(port)
	cmd.Stdout, cmd.Stderr = output, output
	// Only if it is asked to stop does Ollama end the process that holds its model.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	stop = func() { _ = cmd.Process.Signal(syscall.SIGTERM); <-exited }

	url = "http://127.0.0.1:" + port
	for deadline := time.After(5 * time.Minute); ; {
		select {
		case <-time.After(250 * time.Millisecond):
			if healthy(url + path) {
				return url, stop, nil
			}
			continue
		case <-exited:
		case <-deadline:
		}
		stop()
		return "", nil, fmt.Errorf("%s did not come up; see %s", name, output.Name())
	}
}

func healthy(url string) bool {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
