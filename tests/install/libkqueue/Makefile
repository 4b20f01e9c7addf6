# A project set up for libkqueue, in the two usual ways. It knows nothing of splitkq.
BY_PKG_CONFIG = $(shell pkg-config --cflags --libs 'libkqueue >= 2.0')
BY_HAND = -I$(PREFIX)/include/kqueue -L$(PREFIX)/lib

all: c-shared c-archive cxx-shared cxx-archive c-static

c-shared: consumer.c
	$(CC) -o $@ $< $(BY_HAND) -lkqueue
c-archive: consumer.c
	$(CC) -o $@ $< $(BY_HAND) -Wl,-Bstatic -lkqueue -Wl,-Bdynamic -ldl -pthread
cxx-shared: consumer.cpp
	$(CXX) -o $@ $< $(BY_PKG_CONFIG)
cxx-archive: consumer.cpp
	$(CXX) -o $@ $< -Wl,-Bstatic $(BY_PKG_CONFIG) -Wl,-Bdynamic
c-static: consumer.c
	$(CC) -static -o $@ $< $(shell pkg-config --static --cflags --libs libkqueue)
