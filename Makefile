MODULE  := github.com/spore/spore
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
MD2MAN  := github.com/cpuguy83/go-md2man/v2@v2.0.7
PAGES   := $(patsubst man/%.md,build/man/%,$(wildcard man/*.[1-8].md))

.PHONY: build test bench lint generate man clean
.DELETE_ON_ERROR:

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X $(MODULE)/pkg/version.stamp=$(VERSION)' -o bin/ ./cmd/...

test:
	CGO_ENABLED=0 go test -trimpath ./...

# ROWS=turn,round chooses rows, and RUNS=5 how often each is measured.
bench: build
	CGO_ENABLED=0 go run -trimpath ./testscript/bench -rows '$(ROWS)' $(if $(RUNS),-runs $(RUNS))

lint:
	golangci-lint run --allow-serial-runners ./...

# The pattern "work" covers every module of go.work. The syscall filter needs a C compiler and libseccomp.
generate:
	CGO_ENABLED=1 go generate work

man: $(PAGES)

build/man/%: man/%.md build/tools/go-md2man
	@mkdir -p $(@D)
	build/tools/go-md2man -in $< -out $@

build/tools/go-md2man:
	GOBIN='$(CURDIR)/$(@D)' go install $(MD2MAN)

clean:
	rm -rf bin build
