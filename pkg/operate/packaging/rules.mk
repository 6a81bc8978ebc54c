# Installing and packing; see spore-install(7).

PREFIX ?= /usr/local
ARCHES ?= amd64 arm64

SOURCES := go.mod go.sum Makefile LICENSE NOTICE README.md CHANGELOG.md $(shell find cmd pkg sporangia man -type f)
READY   := build/ready-$(subst /,-,$(VERSION))
# Debian wants a digit first, and reads a hyphen as the start of its own revision. With no tag, it sorts before any release.
DEB_VERSION = $(subst -,+,$(if $(filter v%,$(VERSION)),$(VERSION:v%=%),0~$(VERSION)))
export SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || date +%s)

.PHONY: all install uninstall dist test-dist

# Unlike build, this runs no Go when nothing has changed, so `make all && sudo make install` needs none as root.
all: $(READY)

$(READY): $(SOURCES) $(PAGES)
	rm -rf build/ready-* build/share bin
	$(MAKE) --no-print-directory build
	for page in $(PAGES); do install -Dm644 $$page build/share/man/man$${page##*.}/$${page##*/} || exit; done
	cd build/share && mkdir -p bash-completion/completions zsh/site-functions fish/vendor_completions.d doc/spore spore
	bin/spore completion bash >build/share/bash-completion/completions/spore
	bin/spore completion zsh >build/share/zsh/site-functions/_spore
	bin/spore completion fish >build/share/fish/vendor_completions.d/spore.fish
	cp LICENSE NOTICE README.md CHANGELOG.md build/share/doc/spore
	go run -trimpath ./pkg/operate/packaging/notices ./cmd/... >build/share/doc/spore/LIBRARIES
	cp pkg/sandbox/confine/spore-confine.apparmor build/share/spore
	touch $@

# $(call lay-out,BINARIES,ROOT,PREFIX) puts everything in ROOT, for use from PREFIX.
define lay-out
	install -Dm755 -t "$2/bin" $1/*
	(cd build/share && find . -type f) | while read -r file; do install -Dm644 "build/share/$$file" "$2/share/$$file" || exit; done
	sed -i 's|/usr/local/bin|$3/bin|' "$2/share/spore/spore-confine.apparmor"
endef

# sh and zsh leave the tilde of PREFIX=~/.local for make.
prefix = $(if $(filter ~/%,$(PREFIX)),$(HOME)$(PREFIX:~%=%),$(PREFIX))

install: $(READY)
	$(call lay-out,bin,$(DESTDIR)$(prefix),$(prefix))

uninstall: $(READY)
	(find bin -type f; cd build && find share -type f) | while read -r file; do rm -f "$(DESTDIR)$(prefix)/$$file" || exit; done
	rm -df "$(DESTDIR)$(prefix)/share/spore" "$(DESTDIR)$(prefix)/share/doc/spore"

dist: $(ARCHES:%=dist-%)
	cd dist && sha256sum *.tar.gz *.deb >SHA256SUMS

dist-%: name = spore-$(VERSION)-linux-$*
dist-%: deb = build/pack/$*/deb
dist-%: $(READY)
	rm -rf build/pack/$* dist/*[-_]$*.* && mkdir -p dist
	GOOS=linux GOARCH=$* $(GO_BUILD) -o build/pack/$*/bin/ ./cmd/...
	$(call lay-out,build/pack/$*/bin,build/pack/$*/$(name),/usr/local)
	tar -C build/pack/$* --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX --mtime=@$(SOURCE_DATE_EPOCH) -czf dist/$(name).tar.gz $(name)
	$(call lay-out,build/pack/$*/bin,$(deb)/usr,/usr)
	cd $(deb)/usr/share && mv zsh/site-functions zsh/vendor-completions && gzip -9nr man && cat doc/spore/NOTICE doc/spore/LICENSE >doc/spore/copyright
	install -Dm755 -t $(deb)/DEBIAN pkg/operate/packaging/deb/postinst pkg/operate/packaging/deb/postrm
	sed "s/@VERSION@/$(DEB_VERSION)/; s/@ARCH@/$*/; s/@SIZE@/$$(du -sk $(deb)/usr | cut -f1)/" pkg/operate/packaging/deb/control >$(deb)/DEBIAN/control
	chmod -R go=rX $(deb)
	dpkg-deb --root-owner-group -Zgzip --build $(deb) dist/spore_$(DEB_VERSION)_$*.deb
	rm -rf build/pack/$*

# Goes from this machine's tarball and .deb to a first answer. They are copied to where any user can read them.
test-dist:
	copy=$$(mktemp -d) && trap 'rm -r $$copy' EXIT && cp dist/*[-_]$$(go env GOARCH).* $$copy && chmod -R a+rX $$copy && \
		SPORE_TEST_DIST=$$copy SPORE_TEST_VERSION=$(VERSION) go test -trimpath -count=1 ./testscript -run 'Scripts/^release$$/^packages$$'
