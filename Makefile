MODULE  := github.com/spore/spore
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
TSC     := typescript@7.0.2
MD2MAN  := github.com/cpuguy83/go-md2man/v2@v2.0.7
VULN    := golang.org/x/vuln/cmd/govulncheck@v1.11.0
PAGES   := $(patsubst man/%.md,build/man/%,$(wildcard man/*.[1-8].md))

WITH_BIN = PATH="$(CURDIR)/bin:$$PATH"
# $(call build-binaries,DIR) builds every program into DIR.
build-binaries = pkg/operate/packaging/build-binaries $1 -trimpath -ldflags '-s -w -X $(MODULE)/pkg/base/version.stamp=$(VERSION)'

export CGO_ENABLED := 0

.PHONY: build run test test-race test-page test-crashes test-month test-toolchains test-cluster test-deferred soak fixture test-live conform-live compare-live guests acp-clients python-peers otlp-receiver bench lint vulncheck generate man clean
.DELETE_ON_ERROR:

build:
	$(call build-binaries,bin)

include pkg/operate/packaging/rules.mk

# A confined turn over sample reports, with its own configuration in build/demo. MODEL=provider/id chooses the model.
run: build
	@rm -rf build/demo
	@$(WITH_BIN) go run -trimpath ./testscript/programs/demo -model '$(MODEL)' build/demo

# Scripts spend much of their time waiting, so twice as many run as there are cores.
test:
	go test -trimpath -timeout 30m -parallel $$((2 * $$(nproc))) ./...

test-race:
	CGO_ENABLED=1 go test -trimpath -race ./cmd/... ./pkg/...
	go test -trimpath ./testscript -run 'Scripts/^(demo|turn|steering)$$/./user' -race-binaries

# The page of spore view, in Chromium. SHOTS=DIR saves screenshots there.
test-page:
	SPORE_TEST_PAGE=1 SPORE_TEST_SHOTS=$(SHOTS) go test -trimpath -count=1 ./testscript -run 'Scripts/^page$$/./user'

# Harms 1,000 turns with kill -9 and, as root, 1,000 more with a disk that also fills. SEED=N makes other choices.
TURNS ?= 1000
test-crashes:
	SPORE_TEST_CRASHES=$(TURNS) SPORE_TEST_SEED=$(SEED) SPORE_TEST_LIMIT=1h \
		go test -trimpath -count=1 -timeout 0 ./testscript -run 'Scripts/^longlife$$/^(crashes|full-disk)$$'

# A simulated month of 30 spores, in which every slot and webhook must end as done or as reported. SEED=N makes another month.
test-month: build
	@rm -rf build/month && mkdir -p build
	$(WITH_BIN) go run -trimpath ./testscript/programs/month -seed $(or $(SEED),1) build/month

# Real package managers build a project outside a sandbox, inside, and outside again, against mirrors of the test's own.
test-toolchains:
	go run -trimpath ./testscript/peers/install-toolchains
	SPORE_TEST_TOOLCHAINS=1 go test -trimpath -count=1 -timeout 30m ./testscript -run 'Scripts/^toolchains$$'

# The shipped sbatch script on real Slurm and PostgreSQL, while a node dies and the database is cut off. It needs root.
test-cluster: build
	go build -trimpath -o build/tools/cluster ./testscript/cluster
	$(if $(filter 0,$(shell id -u)),,sudo) build/tools/cluster bin pkg/operate/packaging/cluster/batch.sbatch

# Kills deferred batches at random moments, and splits one of 50,001 items.
test-deferred:
	SPORE_TEST_DEFERRED=1 go test -trimpath -count=1 ./testscript -run 'Scripts/^batch$$/^deferred-slow$$/user'

# A gentle mixed load, after which nothing may be left behind.
FOR ?= 1h
soak: build
	@rm -rf build/soak && mkdir -p build
	$(WITH_BIN) go run -trimpath ./testscript/programs/soak -for $(FOR) build/soak

# Keeps what this release writes, for every later one to open. RELEASE=0.1.0 names it.
fixture: build
	go run -trimpath ./testscript/programs/formats write bin/spore testscript/testdata/formats/$(or $(RELEASE),$(error set RELEASE)).tar.gz

# Real models on real servers, which micromamba installs. PARTS=windows has a conversation outgrow the default window of
# Ollama and of llama.cpp, on a model of 270 MB. PARTS=tool has a model of 5.1 GB call a tool.
# conda-forge's llama.cpp uses no AVX: LLAMA_SERVER=PATH names a faster build.
PARTS ?= windows tool
test-live: build
	$(WITH_BIN) go run -trimpath ./testscript/live $(PARTS)

# spore conform on the larger model. TASKS='files ask' chooses tasks.
conform-live: build
	$(WITH_BIN) go run -trimpath ./testscript/live -conform $(TASKS)

# Our loop beside pi, on a model of 700 MB. URL=http://127.0.0.1:8080/v1 MODEL=ID uses a server that you run instead,
# which must have a window of 16,384 tokens. REPLY_TOKENS bounds each reply.
compare-live: build
	go run -trimpath ./testscript/peers/install pi
	$(WITH_BIN) go run -trimpath ./testscript/live -url '$(URL)' -model '$(MODEL)' -reply-tokens $(or $(REPLY_TOKENS),$(if $(URL),4096,200)) compare

# Installs third-party agents at pinned versions, with npm and micromamba. Their tests are skipped without them.
GUESTS ?= claude codex opencode pi
guests:
	go run -trimpath ./testscript/peers/install $(GUESTS)

# The same for acpx and the official ACP SDK, which drive spore-acp.
acp-clients:
	go run -trimpath ./testscript/peers/install-acp

# The same for the providers' own SDKs and the LiteLLM proxy, which check spore's requests.
python-peers:
	go run -trimpath ./testscript/peers/install-python

# The same for the OpenTelemetry Collector's receiver, which takes the spans of spore-trace.
otlp-receiver:
	GOWORK=off go build -C testscript/peers/otlp -trimpath -o '$(CURDIR)/build/peers/otlp' .

# ROWS=turn,round chooses rows, and RUNS=5 how often each is measured.
bench: build
	go run -trimpath ./testscript/bench -rows '$(ROWS)' $(if $(RUNS),-runs $(RUNS))

# The generator of the syscall filter is a module of its own, and needs a C compiler and libseccomp. The page's types need npm.
# A cache that checkouts share holds each other's paths, which the linter's exclusions do not match.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/build/lint-cache
lint:
	go vet -trimpath ./...
	golangci-lint run --allow-serial-runners ./...
	npx --yes --package $(TSC) tsc --checkJs --noEmit --project pkg/ui/view/page
	cd testscript/peers/otlp && export GOWORK=off && go vet -trimpath . && golangci-lint run --allow-serial-runners .
	cd pkg/sandbox/seccompgen && export CGO_ENABLED=1 && go vet -trimpath ./... && golangci-lint run --allow-serial-runners ./...

# DB=file:///PATH names a local copy of Go's vulnerability database.
vulncheck:
	go run $(VULN) $(if $(DB),-db '$(DB)') ./cmd/...

generate:
	go generate ./...

man: $(PAGES)

build/man/%: man/%.md build/tools/go-md2man pkg/operate/packaging/man.sed
	@mkdir -p $(@D)
	build/tools/go-md2man -in $< -out $@
	sed -Ei -f pkg/operate/packaging/man.sed $@

build/tools/go-md2man:
	GOBIN='$(CURDIR)/$(@D)' go install $(MD2MAN)

clean:
	rm -rf bin build dist
