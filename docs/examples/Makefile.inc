check_PROGRAMS += docs/examples/echo-client docs/examples/echo-server docs/examples/supervise \
	docs/examples/tail docs/examples/watch-directory
EXTRA_DIST += docs/examples/demo.sh

docs_examples_echo_client_LDADD = lib/libsplitkq.la
docs_examples_echo_server_LDADD = lib/libsplitkq.la
docs_examples_supervise_LDADD = lib/libsplitkq.la
docs_examples_tail_LDADD = lib/libsplitkq.la
docs_examples_watch_directory_LDADD = lib/libsplitkq.la

demo: docs/examples/echo-client$(EXEEXT) docs/examples/echo-server$(EXEEXT)
	@$(SHELL) $(top_srcdir)/docs/examples/demo.sh docs/examples

.PHONY: demo
