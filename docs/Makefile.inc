dist_man_MANS = docs/man/kevent.2 docs/man/kevent64.2 docs/man/kqueue.2
dist_doc_DATA = docs/architecture.md docs/differences.md docs/porting.md docs/programs.md \
	docs/speed.md docs/testing.md

# alias:page. They are installed as links.
MAN_ALIASES = EV_SET:kevent EV_SET64:kevent64 kqueue1:kqueue kqueuex:kqueue

install-data-hook:
	for pair in $(MAN_ALIASES); do \
		rm -f "$(DESTDIR)$(man2dir)/$${pair%:*}.2" && \
		$(LN_S) "$${pair#*:}.2" "$(DESTDIR)$(man2dir)/$${pair%:*}.2" || exit; \
	done

uninstall-hook:
	for pair in $(MAN_ALIASES); do rm -f "$(DESTDIR)$(man2dir)/$${pair%:*}.2"; done
