AM_CPPFLAGS = $(SPLITKQ_CFLAGS)

bin_PROGRAMS = c-shared c-static caller-shared caller-unaware
lib_LTLIBRARIES = libplain.la libauxiliary.la

c_shared_SOURCES = consumer.c
c_shared_LDADD = $(SPLITKQ_LIBS)

c_static_SOURCES = consumer.c
c_static_LDFLAGS = -all-static
c_static_LDADD = $(SPLITKQ_STATIC_LIBS)

libplain_la_SOURCES = consumer.c
libplain_la_CPPFLAGS = $(SPLITKQ_CFLAGS) -Dmain=consume
libplain_la_LIBADD = $(SPLITKQ_LIBS)

caller_shared_SOURCES = caller.c
caller_shared_LDADD = libplain.la $(SPLITKQ_LIBS)

libauxiliary_la_SOURCES = consumer.c
libauxiliary_la_CPPFLAGS = $(SPLITKQ_LIBRARY_CFLAGS) -Dmain=consume
libauxiliary_la_LIBADD = $(SPLITKQ_LIBRARY_LIBS)

caller_unaware_SOURCES = caller.c
caller_unaware_LDADD = libauxiliary.la
