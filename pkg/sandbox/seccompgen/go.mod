module github.com/spore/spore/pkg/sandbox/seccompgen

go 1.26.8

require (
	github.com/seccomp/libseccomp-golang v0.12.0
	golang.org/x/sys v0.51.0
)
