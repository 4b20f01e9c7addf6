CPPFLAGS += $(shell pkg-config --cflags splitkq)
SHARED = $(shell pkg-config --libs splitkq)
STATIC = $(patsubst -lsplitkq,-l:libsplitkq.a,$(shell pkg-config --static --libs splitkq))

all: c-shared c-static cxx-shared cxx-static

c-shared cxx-shared: LDLIBS += $(SHARED)
c-static cxx-static: LDLIBS += $(STATIC)

c-shared c-static: consumer.c
	$(LINK.c) -o $@ $< $(LDLIBS)

cxx-shared cxx-static: consumer.cpp
	$(LINK.cpp) -o $@ $< $(LDLIBS)
