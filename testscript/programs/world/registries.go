package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
)

// registries maps an address to its content. Each registry has one package, fern 1.0.0.
func registries() map[string]string {
	const goMod = "module go.test/fern\n"
	crate := tarball("fern-1.0.0/Cargo.toml", "[package]\nname = \"fern\"\nversion = \"1.0.0\"\n", "fern-1.0.0/src/lib.rs", "")
	return map[string]string{
		"pypi.test/simple/fern/": `<!DOCTYPE html><a href="https://files.pypi.test/fern-1.0.0-py3-none-any.whl">fern</a>`,
		"files.pypi.test/fern-1.0.0-py3-none-any.whl": zipped("fern.py", "", "fern-1.0.0.dist-info/RECORD", "",
			"fern-1.0.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: fern\nVersion: 1.0.0\n",
			"fern-1.0.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),

		"npm.test/fern": `{"name": "fern", "dist-tags": {"latest": "1.0.0"},
			"versions": {"1.0.0": {"name": "fern", "version": "1.0.0", "dist": {"tarball": "https://npm.test/fern.tgz"}}}}`,
		"npm.test/fern.tgz": tarball("package/package.json", `{"name": "fern", "version": "1.0.0"}`),

		"go.test/go.test/fern/@v/v1.0.0.info": `{"Version": "v1.0.0"}`,
		"go.test/go.test/fern/@v/v1.0.0.mod":  goMod,
		"go.test/go.test/fern/@v/v1.0.0.zip":  zipped("go.test/fern@v1.0.0/go.mod", goMod),

		"crates.test/config.json":            `{"dl": "https://crates.test/dl"}`,
		"crates.test/fe/rn/fern":             fmt.Sprintf(`{"name": "fern", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, sha256.Sum256([]byte(crate))),
		"crates.test/dl/fern/1.0.0/download": crate,
	}
}

// zipped and tarball take alternating names and contents.
func zipped(files ...string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		must(io.WriteString(must(archive.Create(files[i])), files[i+1]))
	}
	check(archive.Close())
	return out.String()
}

func tarball(files ...string) string {
	var out strings.Builder
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for i := 0; i < len(files); i += 2 {
		check(archive.WriteHeader(&tar.Header{Name: files[i], Mode: 0o644, Size: int64(len(files[i+1]))}))
		must(io.WriteString(archive, files[i+1]))
	}
	check(archive.Close())
	check(compressed.Close())
	return out.String()
}
