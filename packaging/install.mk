# make install, make uninstall and make deb.

PREFIX ?= /usr/local

# SOURCE:PLACE, under the prefix
INSTALLED = \
	$(BUILD)/heapdelta:bin/heapdelta \
	include/heapdelta.h:include/heapdelta.h \
	systemd/heapdelta-watch.service:lib/systemd/system/heapdelta-watch.service \
	$(BUILD)/heapdelta.1:share/man/man1/heapdelta.1 \
	packaging/completion.bash:share/bash-completion/completions/heapdelta \
	packaging/completion.zsh:share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_heapdelta \
	LICENSE:share/doc/heapdelta/copyright \
	$(foreach file,README.md CONTRIBUTING.md $(wildcard docs/* examples/* packs/*),$(file):share/doc/heapdelta/$(file))

.PHONY: install uninstall deb

all: $(BUILD)/heapdelta.1

$(BUILD)/heapdelta.1: packaging/heapdelta.1.in packaging/man-page $(BUILD)/heapdelta
	packaging/man-page $(BUILD)/heapdelta <$< >$@

install: all
	set -e; for pair in $(INSTALLED); do \
		case $$pair in *:bin/*) mode=755 ;; *) mode=644 ;; esac; \
		install -D -m $$mode $${pair%:*} "$(DESTDIR)$(PREFIX)/$${pair#*:}"; \
	done

uninstall:
	set -e; for pair in $(INSTALLED); do rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done
	[ ! -d "$(DESTDIR)$(PREFIX)/share/doc/heapdelta" ] || \
		find "$(DESTDIR)$(PREFIX)/share/doc/heapdelta" -type d -empty -delete

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb/root
	packaging/deb $(BUILD)/deb $(VERSION)
