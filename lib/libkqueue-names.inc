# --enable-libkqueue-names: the names that a project set up for libkqueue looks for when it builds.
# There is no libkqueue.so.0, because a program already linked with that expects another ABI.
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-libkqueue-names

if LIBKQUEUE_NAMES
pkgconfig_DATA += lib/libkqueue.pc

libkqueuedir = $(includedir)/kqueue/sys
libkqueue_HEADERS = include/sys/event.h

install-exec-hook: install-libkqueue-links
uninstall-local: uninstall-libkqueue-links
endif

# Either kind of library may have been configured out.
install-libkqueue-links:
	cd '$(DESTDIR)$(libdir)' && for kind in so a; do \
		test -f libsplitkq.$$kind || continue; \
		rm -f libkqueue.$$kind && $(LN_S) libsplitkq.$$kind libkqueue.$$kind || exit; \
	done

uninstall-libkqueue-links:
	rm -f '$(DESTDIR)$(libdir)/libkqueue.so' '$(DESTDIR)$(libdir)/libkqueue.a'

.PHONY: install-libkqueue-links uninstall-libkqueue-links
