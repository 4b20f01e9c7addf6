CPPFLAGS += $(shell pkg-config --cflags splitkq)
LDFLAGS += -Wl,--as-needed
SHARED = $(shell pkg-config --libs splitkq)
LIBRARY = $(shell pkg-config --libs splitkq-library)
FULLY_STATIC = $(shell pkg-config --static --libs splitkq)
ARCHIVE = $(patsubst -lsplitkq,-l:libsplitkq.a,$(FULLY_STATIC))

all: c-shared c-archive c-static cxx-shared cxx-archive cxx-static caller-shared caller-unaware

c-shared cxx-shared caller-shared libplain.so: private LDLIBS += $(SHARED)
c-archive cxx-archive: LDLIBS += $(ARCHIVE)
c-static cxx-static: LDLIBS += -static $(FULLY_STATIC)
libauxiliary.so: LDLIBS += $(LIBRARY)

c-%: consumer.c
	$(LINK.c) -o $@ $< $(LDLIBS)

cxx-%: consumer.cpp
	$(LINK.cpp) -o $@ $< $(LDLIBS)

lib%.so: consumer.c
	$(LINK.c) -shared -fPIC -Dmain=consume -o $@ $< $(LDLIBS)

caller-shared: caller.c libplain.so
	$(LINK.c) -o $@ $< -L. -lplain $(LDLIBS)

caller-unaware: caller.c libauxiliary.so
	$(LINK.c) -o $@ $< -L. -lauxiliary
