EXTRA_DIST += tests/install/caller.c tests/install/consumer.c tests/install/consumer.cpp \
	tests/install/loader.c tests/install/own-epoll.c tests/install/timeouts.c \
	tests/install/installation.sh tests/install/run.sh \
	tests/install/autoconf/Makefile.in tests/install/autoconf/configure.ac \
	tests/install/cmake/CMakeLists.txt tests/install/cmake-pkg-config/CMakeLists.txt \
	tests/install/libkqueue/Makefile tests/install/libtool/Makefile.am \
	tests/install/libtool/configure.ac tests/install/make/Makefile tests/install/meson/meson.build

# Not part of `make check`: it builds the library five times, and needs many tools.
installtest: dist
	top_srcdir='$(abs_top_srcdir)' $(SHELL) $(top_srcdir)/tests/install/run.sh \
		'$(abs_top_builddir)/$(distdir).tar.gz'

.PHONY: installtest
