/* Real things to watch. Sockets stay on loopback, and all is non-blocking. */
#ifndef TESTS_SOURCES_H
#define TESTS_SOURCES_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

/* For a pipe, `ours` is the read end. */
struct pair {
    int ours;
    int theirs;
};

struct pair pipe_pair(void);
struct pair unix_pair(void);
struct pair tcp_pair(void);
/* `ours` is the slave, in canonical mode without echo. */
struct pair terminal_pair(void);

int bound_socket(int type, struct sockaddr_in *address);
int tcp_listener(struct sockaddr_in *address);
/* Starts to connect, and does not wait. */
int connecting_socket(int type, const struct sockaddr_in *address);
/* A TCP socket whose connect has been refused. */
int refused_socket(void);
int unix_listener(const char *path);
void connect_unix(int fd, const char *path);

/* Closes a TCP socket so that its peer is reset. */
void reset(int fd);
int pending_error(int fd);
/* qemu-user passes on only its first word. */
bool has_whole_tcp_info(void);

/* Opens it for reading and writing, at offset 0. */
int make_file(const char *path, size_t size);

/* Before Linux 6.13, only then does a change give a file a later time than the last one did. */
void await_next_tick(void);

void put(int fd, size_t count);
void take(int fd, size_t count);
size_t fill(int fd);
size_t drain(int fd);

#endif
