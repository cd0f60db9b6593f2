# make install, uninstall, dist, deb and static.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/heaptally
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d
INSTALL ?= install

GENERATED := $(addprefix $(BUILD)/gen/heaptally.,man bash zsh fish)
DOC_FILES := $(wildcard docs/*)

.PHONY: install uninstall dist deb static

$(GENERATED): $(BUILD)/gen/heaptally.%: $(BUILD)/heaptally
	$< generate $* -o $@

install: $(BUILD)/heaptally $(GENERATED)
	$(INSTALL) -D -m 755 $(BUILD)/heaptally "$(DESTDIR)$(BINDIR)/heaptally"
	$(INSTALL) -D -m 644 $(BUILD)/gen/heaptally.man "$(DESTDIR)$(MANDIR)/man1/heaptally.1"
	$(INSTALL) -D -m 644 $(BUILD)/gen/heaptally.bash "$(DESTDIR)$(BASHDIR)/heaptally"
	$(INSTALL) -D -m 644 $(BUILD)/gen/heaptally.zsh "$(DESTDIR)$(ZSHDIR)/_heaptally"
	$(INSTALL) -D -m 644 $(BUILD)/gen/heaptally.fish "$(DESTDIR)$(FISHDIR)/heaptally.fish"
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(DOCDIR)" README.md LICENSE
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(DOCDIR)/docs" $(DOC_FILES)

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/heaptally" "$(DESTDIR)$(MANDIR)/man1/heaptally.1" \
		"$(DESTDIR)$(BASHDIR)/heaptally" "$(DESTDIR)$(ZSHDIR)/_heaptally" \
		"$(DESTDIR)$(FISHDIR)/heaptally.fish" \
		$(foreach file,README.md LICENSE $(DOC_FILES),"$(DESTDIR)$(DOCDIR)/$(file)")
	-rmdir "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(DOCDIR)"

# What is committed, not what is in the work tree.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=heaptally-$(VERSION)/ -o $(BUILD)/heaptally-$(VERSION).tar.gz HEAD

# Debian's libbfd changes its name with every upload, so a package linked to it would pin binutils.
deb:
	rm -rf $(BUILD)/deb/root
	$(MAKE) install BUILD=$(BUILD)/deb CONFIG_LIBBFD=n CONFIG_DISASSEMBLY=n PREFIX=/usr \
		DESTDIR=$(BUILD)/deb/root ZSHDIR=/usr/share/zsh/vendor-completions \
		CFLAGS='$(CFLAGS) -ffile-prefix-map=$(CURDIR)=. -fstack-protector-strong' \
		CPPFLAGS='$(CPPFLAGS) -D_FORTIFY_SOURCE=2'
	scripts/pack-deb $(BUILD)/deb/root $(VERSION) $(BUILD)

# One file that needs no library. Debian ships liblzf's source in place of a static library.
LZF_SOURCE ?= /usr/src/liblzf/lzf_d.c
$(BUILD)/static/lzf/liblzf.a: $(LZF_SOURCE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $$($(PKG_CONFIG) --cflags liblzf) -c -o $(@D)/lzf_d.o $<
	$(AR) rcs $@ $(@D)/lzf_d.o

static: $(if $(wildcard $(LZF_SOURCE)),$(BUILD)/static/lzf/liblzf.a)
	$(MAKE) BUILD=$(BUILD)/static CONFIG_LIBBFD=n CONFIG_DISASSEMBLY=n \
		PKG_CONFIG='$(PKG_CONFIG) --static' CPPFLAGS='$(CPPFLAGS) -DHT_STATIC' \
		CFLAGS='$(CFLAGS) -ffile-prefix-map=$(CURDIR)=.' \
		LDFLAGS='$(LDFLAGS) -static -s -L$(BUILD)/static/lzf'
