package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	// Trained to call tools, and small enough for one core. Apache-2.0, by IBM.
	model    = "ibm-granite/granite-3.3-2b-instruct"
	llamaPkg = "llama.cpp=9222=cpu*"

	cache     = "build/live"
	llamaDir  = cache + "/llama.cpp"
	modelFile = cache + "/granite-q4_0.gguf"
)

func shards() []string {
	return []string{"model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func quietly(program string, args ...string) error {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

func installLlama() error {
	if exists(llamaDir + "/bin/llama-server") {
		return nil
	}
	log.Printf("installing %s in %s", llamaPkg, llamaDir)
	prefix, err := filepath.Abs(llamaDir)
	if err != nil {
		return err
	}
	return quietly("micromamba", "create", "-qy", "--prefix", prefix, "--override-channels", "-c", "conda-forge", llamaPkg)
}

func fetchModel() error {
	if exists(modelFile) {
		return nil
	}
	log.Printf("fetching %s (5.1 GB) and converting it to %s", model, modelFile)
	dir, err := os.MkdirTemp(cache, "download")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for _, name := range append(shards(), "config.json", "tokenizer.json") {
		if err := download("https://huggingface.co/"+model+"/resolve/main/"+name, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	full, small := filepath.Join(dir, "bf16.gguf"), filepath.Join(dir, "q4_0.gguf")
	if err := convert(dir, full); err != nil {
		return err
	}
	if err := quietly(llamaDir+"/bin/llama-quantize", full, small, "Q4_0"); err != nil {
		return err
	}
	return os.Rename(small, modelFile)
}

func download(url, to string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, response.Body)
	return errors.Join(err, file.Close())
}
