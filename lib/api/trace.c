/* Formatting the lines of the trace. */
#include "api/trace.h"

#include "base/libc.h"
#include "base/sys.h"
#include "core/queue.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool skq_tracing;

/* Lists of names end with one whose text is NULL. */
struct name {
    int64_t value;
    const char *text;
};

// clang-format off
#define NAME(constant) {constant, #constant}

static const struct name filter_names[] = {
    NAME(EVFILT_READ), NAME(EVFILT_WRITE), NAME(EVFILT_AIO), NAME(EVFILT_VNODE), NAME(EVFILT_PROC),
    NAME(EVFILT_SIGNAL), NAME(EVFILT_TIMER), NAME(EVFILT_PROCDESC), NAME(EVFILT_FS),
    NAME(EVFILT_LIO), NAME(EVFILT_USER), NAME(EVFILT_SENDFILE), NAME(EVFILT_EMPTY),
    NAME(EVFILT_EXCEPT), {0}};
static const struct name flag_names[] = {
    NAME(EV_ADD), NAME(EV_DELETE), NAME(EV_ENABLE), NAME(EV_DISABLE), NAME(EV_ONESHOT),
    NAME(EV_CLEAR), NAME(EV_RECEIPT), NAME(EV_DISPATCH), NAME(EV_FORCEONESHOT), NAME(EV_KEEPUDATA),
    NAME(EV_POLL), NAME(EV_OOBAND), NAME(EV_ERROR), NAME(EV_EOF), {0}};
static const struct name descriptor_notes[] = {
    NAME(NOTE_LOWAT), NAME(NOTE_FILE_POLL), NAME(NOTE_EOF), NAME(NOTE_OOB), {0}};
static const struct name vnode_notes[] = {
    NAME(NOTE_DELETE), NAME(NOTE_WRITE), NAME(NOTE_EXTEND), NAME(NOTE_ATTRIB), NAME(NOTE_LINK),
    NAME(NOTE_RENAME), NAME(NOTE_REVOKE), NAME(NOTE_OPEN), NAME(NOTE_CLOSE),
    NAME(NOTE_CLOSE_WRITE), NAME(NOTE_READ), NAME(NOTE_TRUNCATE), {0}};
static const struct name process_notes[] = {
    NAME(NOTE_EXIT), NAME(NOTE_FORK), NAME(NOTE_EXEC), NAME(NOTE_EXITSTATUS), NAME(NOTE_TRACK),
    NAME(NOTE_TRACKERR), NAME(NOTE_CHILD), {0}};
static const struct name timer_notes[] = {
    NAME(NOTE_SECONDS), NAME(NOTE_MSECONDS), NAME(NOTE_USECONDS), NAME(NOTE_NSECONDS),
    NAME(NOTE_ABSTIME), NAME(NOTE_ABSOLUTE), NAME(NOTE_LEEWAY), NAME(NOTE_CRITICAL),
    NAME(NOTE_BACKGROUND), NAME(NOTE_MACH_CONTINUOUS_TIME), NAME(NOTE_MACHTIME), {0}};
static const struct name user_notes[] = {
    NAME(NOTE_TRIGGER), NAME(NOTE_FFCOPY), NAME(NOTE_FFAND), NAME(NOTE_FFOR), {0}};
static const struct name fs_notes[] = {NAME(VQ_MOUNT), NAME(VQ_UNMOUNT), {0}};
static const struct name no_names[] = {{0}};
static const struct name error_names[] = {
    NAME(EACCES), NAME(EAGAIN), NAME(EBADF), NAME(ECONNREFUSED), NAME(ECONNRESET), NAME(EDEADLK),
    NAME(EFAULT), NAME(EHOSTUNREACH), NAME(EINTR), NAME(EINVAL), NAME(ELOOP), NAME(EMFILE),
    NAME(ENFILE), NAME(ENOENT), NAME(ENOMEM), NAME(ENOSPC), NAME(ENOSYS), NAME(EOPNOTSUPP),
    NAME(EPERM), NAME(ESRCH), NAME(ETIMEDOUT), {0}};
// clang-format on

static const struct name *notes_of(int filter)
{
    switch (filter) {
    case EVFILT_READ:
    case EVFILT_WRITE:
    case EVFILT_EXCEPT:
        return descriptor_notes;
    case EVFILT_VNODE:
        return vnode_notes;
    case EVFILT_PROC:
    case EVFILT_PROCDESC:
        return process_notes;
    case EVFILT_TIMER:
        return timer_notes;
    case EVFILT_USER:
        return user_notes;
    case EVFILT_FS:
        return fs_notes;
    default:
        return no_names;
    }
}

struct line {
    size_t length;
    char text[640];
};

__attribute__((format(printf, 2, 3))) static void put_text(struct line *line, const char *format,
                                                           ...)
{
    size_t room = sizeof(line->text) - line->length;
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(line->text + line->length, room, format, arguments);
    va_end(arguments);
    if (length > 0)
        line->length += (size_t)length < room ? (size_t)length : room - 1;
}

static void put_name(struct line *line, const struct name *names, int64_t value)
{
    while (names->text != NULL && names->value != value)
        names++;
    if (names->text != NULL)
        put_text(line, "%s", names->text);
    else
        put_text(line, "%" PRId64, value);
}

static void put_bits(struct line *line, const struct name *names, uint32_t bits)
{
    const char *separator = "";

    for (; names->text != NULL; names++) {
        if ((bits & names->value) == names->value) {
            put_text(line, "%s%s", separator, names->text);
            bits &= ~(uint32_t)names->value;
            separator = "|";
        }
    }
    if (bits != 0 || *separator == '\0')
        put_text(line, "%s%#" PRIx32, separator, bits);
}

static void put_entry(struct line *line, const struct change *entry, bool fflags_is_errno)
{
    put_text(line, " ident=%" PRIu64 " filter=", entry->ident);
    put_name(line, filter_names, entry->filter);
    put_text(line, " flags=");
    put_bits(line, flag_names, entry->flags);
    put_text(line, " fflags=");
    if (fflags_is_errno)
        put_name(line, error_names, entry->fflags);
    else
        put_bits(line, notes_of(entry->filter), entry->fflags);
    put_text(line, " data=%" PRId64 " udata=%#" PRIx64, entry->data, entry->udata);
}

static void begin_line(struct line *line, int kq, const char *what)
{
    line->length = 0;
    put_text(line, "splitkq[%ld]: kq=%d %s", (long)getpid(), kq, what);
}

/* One write, so that the lines of several threads do not mix. */
static void finish_line(struct line *line)
{
    line->text[line->length] = '\n';
    sys_write(STDERR_FILENO, line->text, line->length + 1);
}

void skq_trace_start(void)
{
    const char *setting = secure_getenv("SPLITKQ_TRACE");
    skq_tracing = setting != NULL && strcmp(setting, "1") == 0;
}

void skq_trace_kqueue(int kq, int error)
{
    struct line line;

    if (error != 0) {
        begin_line(&line, -1, "kqueue failed: ");
        put_name(&line, error_names, error);
    } else {
        begin_line(&line, kq, "created, overrides ");
        put_text(&line, "%s",
                 overrides_in_effect()
                     ? "in effect"
                     : "not in effect (link the program with -lsplitkq, or preload it)");
    }
    finish_line(&line);
}

void skq_trace_failure(int kq, int error)
{
    struct line line;

    begin_line(&line, kq, "kevent failed: ");
    put_name(&line, error_names, error);
    finish_line(&line);
}

void skq_trace_events(int kq, enum format format, const void *list, int count)
{
    struct change event;
    struct line line;

    for (int i = 0; i < count; i++) {
        skq_format_read(format, list, i, &event);
        begin_line(&line, kq, "event");
        put_entry(&line, &event,
                  (event.flags & EV_EOF) &&
                      (event.filter == EVFILT_READ || event.filter == EVFILT_WRITE));
        finish_line(&line);
    }
}

int skq_trace_change(struct queue *queue, const struct filter *filter, struct change *change)
{
    struct line line;

    begin_line(&line, queue->handle.root, "change");
    put_entry(&line, change, false);
    queue->refusal = NULL;
    int error = skq_change_apply(queue, filter, change);
    if (error != 0) {
        put_text(&line, " refused: ");
        put_name(&line, error_names, error);
        if (queue->refusal != NULL)
            put_text(&line, " (%s)", queue->refusal);
    }
    finish_line(&line);
    return error;
}
