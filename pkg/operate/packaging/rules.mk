# Installing and packing; see spore-install(7).

PREFIX ?= /usr/local
ARCHES ?= amd64 arm64

SOURCES := go.mod go.sum Makefile LICENSE NOTICE README.md CHANGELOG.md $(shell find cmd pkg sporangia man -type f)
READY   := build/ready-$(subst /,-,$(VERSION))
# Debian wants a digit first, and reads a hyphen as the start of its own revision. With no tag, it sorts before any release.
DEB_VERSION = $(subst -,+,$(if $(filter v%,$(VERSION)),$(VERSION:v%=%),0~$(VERSION)))
export SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || date +%s)

.PHONY: all install uninstall dist test-dist test-vm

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
	cp -r pkg/operate/packaging/cluster build/share/spore
	touch $@

# $(call lay-out,BINARIES,ROOT,PREFIX) puts everything in ROOT, for use from PREFIX. install(1) would turn hard links into copies.
define lay-out
	umask 022 && mkdir -p "$2/bin" && cp --preserve=links --remove-destination $1/* "$2/bin"
	for file in $1/*; do chmod 755 "$2/bin/$${file##*/}" || exit; done
	(cd build/share && find . -type f) | while read -r file; do install -Dm644 "build/share/$$file" "$2/share/$$file" || exit; done
	sed -i 's|/usr/local/bin|$3/bin|' "$2/share/spore/spore-confine.apparmor"
endef

# $(call pack-deb,BINARIES,ROOT,ARCH,FLAGS,FILE) makes a package, with those flags of dpkg-deb.
define pack-deb
	$(call lay-out,$1,$2/usr,/usr)
	cd $2/usr/share && mv zsh/site-functions zsh/vendor-completions && gzip -9nr man && cat doc/spore/NOTICE doc/spore/LICENSE >doc/spore/copyright
	install -Dm755 -t $2/DEBIAN pkg/operate/packaging/deb/postinst pkg/operate/packaging/deb/postrm
	sed "s/@VERSION@/$(DEB_VERSION)/; s/@ARCH@/$3/; s/@SIZE@/$$(du -sk $2/usr | cut -f1)/" pkg/operate/packaging/deb/control >$2/DEBIAN/control
	chmod -R go=rX $2
	dpkg-deb --root-owner-group $4 --build $2 $5
endef

# sh and zsh leave the tilde of PREFIX=~/.local for make.
prefix = $(if $(filter ~/%,$(PREFIX)),$(HOME)$(PREFIX:~%=%),$(PREFIX))

install: $(READY)
	$(call lay-out,bin,$(DESTDIR)$(prefix),$(prefix))

uninstall: $(READY)
	(find bin -type f; cd build && find share -type f) | while read -r file; do rm -f "$(DESTDIR)$(prefix)/$$file" || exit; done
	rm -df "$(DESTDIR)$(prefix)/share/spore/cluster" "$(DESTDIR)$(prefix)/share/spore" "$(DESTDIR)$(prefix)/share/doc/spore"

dist: $(ARCHES:%=dist-%)
	cd dist && sha256sum *.tar.gz *.deb >SHA256SUMS

# The binaries share much of their code, and xz's largest window finds that. Packing takes some minutes.
DEB_PACKING ?= -Zxz -z9 --threads-max=1

dist-%: name = spore-$(VERSION)-linux-$*
dist-%: $(READY)
	rm -rf build/pack/$* dist/*[-_]$*.* && mkdir -p dist
	GOOS=linux GOARCH=$* $(call build-binaries,build/pack/$*/bin)
	$(call lay-out,build/pack/$*/bin,build/pack/$*/$(name),/usr/local)
	tar -C build/pack/$* --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX --mtime=@$(SOURCE_DATE_EPOCH) -czf dist/$(name).tar.gz $(name)
	$(call pack-deb,build/pack/$*/bin,build/pack/$*/deb,$*,$(DEB_PACKING),dist/spore_$(DEB_VERSION)_$*.deb)
	rm -rf build/pack/$*

# Goes from this machine's tarball and .deb to a first answer. They are copied to where any user can read them.
test-dist:
	copy=$$(mktemp -d) && trap 'rm -r $$copy' EXIT && cp dist/*[-_]$$(go env GOARCH).* $$copy && chmod -R a+rX $$copy && \
		SPORE_TEST_DIST=$$copy SPORE_TEST_VERSION=$(VERSION) go test -trimpath -count=1 ./testscript -run 'Scripts/^release$$/^packages$$'

# Installs the .deb in a virtual Debian 12, and checks it there. It needs debootstrap and qemu-system-x86, and root
# to make the disk, which is kept. The package is not compressed, since unpacking is slow on an emulated processor.
VM_IMAGE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/spore-ci/vm-$(shell sha256sum <testscript/vm/make-disk | cut -c1-12)
test-vm: $(READY)
	mkdir -p '$(dir $(VM_IMAGE))'
	test -d '$(VM_IMAGE)' || $(if $(filter 0,$(shell id -u)),,sudo) env MIRROR='$(MIRROR)' testscript/vm/make-disk '$(VM_IMAGE)'
	rm -rf build/vm
	GOOS=linux GOARCH=amd64 $(call build-binaries,build/vm/bin)
	$(call pack-deb,build/vm/bin,build/vm/deb,amd64,-Znone,build/vm/spore.deb)
	rm -rf build/vm/bin build/vm/deb
	go run -trimpath ./testscript/vm '$(VM_IMAGE)' build/vm/spore.deb build/vm
