# The library as its users meet it: real programs, the header, the exports and the docs' samples.
CLIENT_TESTS = tests/clients/asio.sh tests/clients/examples.sh tests/clients/exports.sh \
	tests/clients/fake-time.sh \
	tests/clients/header.sh tests/clients/samples.sh tests/clients/set-id.sh
TESTS += $(CLIENT_TESTS)
EXTRA_DIST += $(CLIENT_TESTS) tests/clients/asio.cpp tests/clients/header.c \
	tests/clients/samples.awk tests/clients/tap.sh

check_PROGRAMS += tests/clients/echo-peer tests/clients/fake-time tests/clients/set-id
tests_clients_fake_time_LDADD = lib/libsplitkq.la
tests_clients_set_id_LDADD = lib/libsplitkq.la

AM_TESTS_ENVIRONMENT += export CC='$(CC)' CXX='$(CXX)' CPPFLAGS='$(CPPFLAGS)' CFLAGS='$(CFLAGS)' \
	CXXFLAGS='$(CXXFLAGS)' LDFLAGS='$(LDFLAGS)' AWK='$(AWK)' MAKE='$(MAKE)' \
	PKG_CONFIG='$(PKG_CONFIG)' libdir='$(libdir)' pkgconfigdir='$(pkgconfigdir)';
