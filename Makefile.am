ACLOCAL_AMFLAGS = -I m4

# Each part adds to these.
EXTRA_DIST = CHANGELOG.md README.md bootstrap
CLEANFILES =
EXTRA_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =

# For programs, which see only the public header. The library has flags of its own.
AM_CPPFLAGS = -I$(top_srcdir)/include
AM_CFLAGS = -std=c11 -D_GNU_SOURCE -Wall -Wextra

include lib/Makefile.inc
include lib/link/Makefile.inc
include tests/bench/Makefile.inc
include tests/Makefile.inc
include lib/libkqueue-names.inc
include docs/Makefile.inc
include docs/examples/Makefile.inc
include tests/clients/Makefile.inc
include tests/install/Makefile.inc
include tests/stress/Makefile.inc
include tests/model/Makefile.inc
include tests/conservation/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/platform/Makefile.inc
