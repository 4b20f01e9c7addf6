# What gets the library into a program with its overrides in effect, however that is linked.
pkgconfig_DATA += lib/splitkq-base.pc lib/splitkq-library.pc

cmakedir = $(libdir)/cmake/splitkq
cmake_DATA = lib/link/splitkq-config.cmake lib/link/splitkq-config-version.cmake

# These go into other people's programs and libraries.
ARCHIVE_CFLAGS = $(lib_libsplitkq_la_CFLAGS) -fPIC

lib_LIBRARIES = lib/libkeep-splitkq.a
lib_libkeep_splitkq_a_SOURCES = lib/hook/keep.c
lib_libkeep_splitkq_a_CFLAGS = $(ARCHIVE_CFLAGS)

EXTRA_DIST += lib/link/libstatic-splitkq.so

if STATIC_LIBRARY
lib_LIBRARIES += lib/libstatic-splitkq.a lib/libreal-splitkq.a

nodist_lib_libstatic_splitkq_a_SOURCES = lib/unit.c
lib_libstatic_splitkq_a_CPPFLAGS = $(lib_libsplitkq_la_CPPFLAGS) -DSKQ_FULLY_STATIC
lib_libstatic_splitkq_a_CFLAGS = $(ARCHIVE_CFLAGS)

lib_libreal_splitkq_a_SOURCES = lib/hook/real.c
lib_libreal_splitkq_a_CPPFLAGS = $(lib_libstatic_splitkq_a_CPPFLAGS)
lib_libreal_splitkq_a_CFLAGS = $(ARCHIVE_CFLAGS)

scriptdir = $(libdir)
script_DATA = lib/link/libstatic-splitkq.so
endif
