#include "support/support.h"

#include <dirent.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>

SUITE(vnode);

enum {
    CHANGES = NOTE_DELETE | NOTE_WRITE | NOTE_EXTEND | NOTE_ATTRIB | NOTE_LINK | NOTE_RENAME,
    USES = NOTE_OPEN | NOTE_READ | NOTE_CLOSE | NOTE_CLOSE_WRITE,
    GROWTH = NOTE_WRITE | NOTE_EXTEND,
};

static int watch(int fd, unsigned int mask)
{
    change(fd, EVFILT_VNODE, EV_ADD | EV_CLEAR, mask, 0);
    return fd;
}

static int make_directory(const char *path)
{
    must(mkdir(path, 0700));
    return must(open(path, O_RDONLY));
}

#define expect_notes(fd, notes) expect_event(fd, EVFILT_VNODE, EV_CLEAR, notes, 0)

static void expect_notes_on_both(int a, unsigned int notes_a, int b, unsigned int notes_b)
{
    struct kevent events[4];

    cr_assert_eq(collect(kq, events, 4), 2);
    cr_assert(events[0].ident == (uintptr_t)a && events[1].ident == (uintptr_t)b);
    cr_assert(events[0].fflags == notes_a && events[1].fflags == notes_b, "got %#x and %#x",
              events[0].fflags, events[1].fflags);
}

Test(vnode, takes_files_directories_fifos_and_symlinks_only)
{
    const int refused[] = {unix_pair().ours, pipe_pair().ours, terminal_pair().ours,
                           must(eventfd(0, 0)), must(kqueue())};

    for (int i = 0; i < COUNT_OF(refused); i++)
        expect_failure(try_change(refused[i], EVFILT_VNODE, EV_ADD, CHANGES, 0), EINVAL);

    must(mkfifo("fifo", 0600));
    int fifo = watch(must(open("fifo", O_RDWR)), CHANGES);
    put(fifo, 1);
    must(unlink("fifo"));
    expect_notes(fifo, NOTE_DELETE);

    int target = make_file("target", 0);
    must(symlink("target", "link"));
    int link = watch(must(open("link", O_PATH | O_NOFOLLOW)), CHANGES);
    put(target, 1);
    must(rename("link", "moved"));
    expect_notes(link, NOTE_RENAME);

    int path_only = watch(must(open("target", O_PATH)), CHANGES);
    put(target, 1);
    expect_notes(path_only, GROWTH);
}

Test(vnode, without_clear_notes_pile_up_and_repeat)
{
    int fd = make_file("file", 0);

    change(fd, EVFILT_VNODE, EV_ADD, CHANGES, 0);
    cr_assert_not(is_readable(kq));
    put(fd, 1);
    expect_event(fd, EVFILT_VNODE, 0, GROWTH, 0);
    must(fchmod(fd, 0644));
    expect_event(fd, EVFILT_VNODE, 0, GROWTH | NOTE_ATTRIB, 0);
    expect_event(fd, EVFILT_VNODE, 0, GROWTH | NOTE_ATTRIB, 0);
}

Test(vnode, a_group_is_reported_whole_and_others_end_no_wait)
{
    int file = watch(make_file("file", 0), NOTE_WRITE);
    int directory = watch(make_directory("d"), NOTE_WRITE);

    watch(must(open("file", O_RDONLY)), 0);
    put(file, 1);
    expect_notes(file, GROWTH);
    must(mkdir("d/sub", 0700));
    expect_notes(directory, NOTE_WRITE | NOTE_LINK);

    watch(file, NOTE_EXTEND);
    must(pwrite(file, "x", 1, 0));
    must(fchmod(file, 0644));
    expect_quiet_for(10);
}

Test(vnode, the_watch_follows_the_file_and_not_its_name)
{
    make_file("file", 0);
    must(link("file", "other"));
    int writer = must(open("other", O_WRONLY));
    int fd = watch(must(open("file", O_RDONLY)), CHANGES);

    must(unlink("file"));
    expect_notes(fd, NOTE_DELETE);
    make_file("file", 5);
    expect_quiet();
    must(unlink("other"));
    expect_notes(fd, NOTE_DELETE);
    put(writer, 1);
    expect_notes(fd, GROWTH);
}

Test(vnode, a_directory_hears_only_of_its_entries)
{
    int directory = make_directory("d");
    int file = make_file("d/file", 0);

    must(mkdir("d/sub", 0700));
    watch(directory, CHANGES | USES);
    put(file, 1);
    must(fchmod(file, 0644));
    close(file);
    make_file("d/sub/deeper", 1);
    cr_assert_eq(unlink("d/missing"), -1);
    expect_quiet_for(5);
}

Test(vnode, a_write_extends_only_if_it_passes_the_end)
{
    int fd = watch(make_file("file", 10), CHANGES);

    put(fd, 0);
    expect_quiet();
    put(fd, 10);
    expect_notes(fd, NOTE_WRITE);
    put(fd, 1);
    expect_notes(fd, GROWTH);
}

Test(vnode, truncation_is_attrib_and_also_a_write_where_it_cannot_be_told_from_one)
{
    int fd = watch(make_file("file", 10), CHANGES);

    must(ftruncate(fd, 4));
    expect_notes(fd, NOTE_ATTRIB | NOTE_WRITE);
    must(ftruncate(fd, 0));
    expect_notes(fd, NOTE_ATTRIB);
    must(ftruncate(fd, 100));
    expect_notes(fd, GROWTH);

    watch(fd, NOTE_WRITE);
    make_file("file", 3);
    expect_notes(fd, NOTE_WRITE);
    watch(fd, NOTE_TRUNCATE);
    must(ftruncate(fd, 1));
    expect_notes(fd, NOTE_TRUNCATE | NOTE_ATTRIB);
}

Test(vnode, changing_attributes_is_attrib)
{
    const int fds[] = {make_file("file", 1), make_directory("d")};

    for (int i = 0; i < COUNT_OF(fds); i++) {
        int fd = watch(fds[i], CHANGES);
        must(fchmod(fd, 0750));
        expect_notes(fd, NOTE_ATTRIB);
        must(fchown(fd, getuid(), getgid()));
        expect_notes(fd, NOTE_ATTRIB);
        must(futimens(fd, (struct timespec[]){{1, 0}, {2, 0}}));
        expect_notes(fd, NOTE_ATTRIB);
    }
}

Test(vnode, setting_the_modification_time_alone_is_attrib_and_may_hide_a_write)
{
    int fd = watch(make_file("file", 1), CHANGES);

    must(futimens(fd, (struct timespec[]){{0, UTIME_OMIT}, {2, 0}}));
    expect_notes(fd, NOTE_ATTRIB | NOTE_WRITE);
    must(futimens(fd, (struct timespec[]){{0, UTIME_OMIT}, {time(NULL) + 3600, 0}}));
    expect_notes(fd, NOTE_ATTRIB | NOTE_WRITE);
}

Test(vnode, creating_an_entry_writes_the_directory)
{
    int directory = watch(make_directory("d"), CHANGES);

    make_file("d/file", 0);
    expect_notes(directory, NOTE_WRITE);
    must(symlink("file", "d/link"));
    expect_notes(directory, NOTE_WRITE);
    must(mkfifo("d/fifo", 0600));
    expect_notes(directory, NOTE_WRITE);
}

Test(vnode, link_and_unlink_of_one_name_among_several)
{
    int file = watch(make_file("file", 0), CHANGES);
    int directory = watch(make_directory("d"), CHANGES);

    must(link("file", "d/other"));
    expect_notes_on_both(file, NOTE_LINK, directory, NOTE_WRITE);
    must(unlink("d/other"));
    expect_notes_on_both(file, NOTE_DELETE, directory, NOTE_WRITE);
}

Test(vnode, a_link_undone_before_the_next_call_is_attrib)
{
    int file = watch(make_file("file", 0), CHANGES);

    must(link("file", "other"));
    must(unlink("other"));
    expect_notes(file, NOTE_ATTRIB);
}

Test(vnode, a_name_that_goes_just_after_a_link_is_delete)
{
    int edited = watch(make_file("text", 1), CHANGES);
    int delivered = watch(make_file("mail", 1), CHANGES);

    make_file("text.new", 2);
    await_next_tick();
    must(link("text", "text.bak"));
    must(rename("text.new", "text"));
    expect_notes(edited, NOTE_LINK | NOTE_DELETE);
    must(link("mail", "inbox"));
    must(unlink("mail"));
    expect_notes(delivered, NOTE_LINK | NOTE_DELETE);

    /* The name goes only once. */
    must(fchmod(delivered, 0644));
    expect_notes(delivered, NOTE_ATTRIB);
    must(unlink("inbox"));
    expect_notes(delivered, NOTE_DELETE);
}

Test(vnode, a_waiter_hears_once_of_a_name_that_goes_just_after_a_link)
{
    for (int i = 0; i < 200; i++) {
        int fd = watch(make_file("mail", 0), NOTE_DELETE);
        struct waiter waiter;

        waiter_start(&waiter, kq);
        must(link("mail", "inbox"));
        must(unlink("mail"));
        cr_assert(waiter_join(&waiter) == 1 && waiter.event.fflags == NOTE_DELETE);
        must(fchmod(fd, 0644));
        expect_quiet();
        close(fd);
        must(unlink("inbox"));
    }
}

Test(vnode, a_name_that_only_reads_as_deleted_is_not)
{
    int fd = watch(make_file("file", 0), CHANGES);

    must(rename("file", "file (deleted)"));
    must(fchmod(fd, 0644));
    expect_notes(fd, NOTE_RENAME | NOTE_ATTRIB);
}

Test(vnode, watchers_of_one_file_come_and_go_in_any_order)
{
    int writer = make_file("file", 0);
    int fds[4];

    for (int i = 0; i < COUNT_OF(fds); i++)
        fds[i] = watch(must(dup(writer)), i == 1 ? NOTE_RENAME : NOTE_WRITE);
    change(fds[0], EVFILT_VNODE, EV_DELETE, 0, 0);
    put(writer, 1);
    expect_notes_on_both(fds[2], GROWTH, fds[3], GROWTH);
    watch(fds[2], NOTE_RENAME);
    must(rename("file", "moved"));
    expect_notes_on_both(fds[1], NOTE_RENAME, fds[2], NOTE_RENAME);
    put(writer, 1);
    expect_notes(fds[3], GROWTH);
}

Test(vnode, mkdir_and_rmdir_change_the_parents_links_and_delete_the_directory)
{
    int parent = watch(make_directory("d"), CHANGES);
    int child = make_directory("d/sub");

    expect_notes(parent, NOTE_WRITE | NOTE_LINK);
    watch(child, CHANGES);
    must(rmdir("d/sub"));
    expect_notes_on_both(parent, NOTE_WRITE | NOTE_LINK, child, NOTE_DELETE);
    expect_quiet();
}

Test(vnode, a_directory_that_has_moved_still_reports_its_removal)
{
    int directory = watch(make_directory("d"), NOTE_DELETE);

    must(mkdir("elsewhere", 0700));
    must(mkdir("sibling", 0700));
    must(rmdir("sibling"));
    must(rename("d", "elsewhere/d"));
    expect_quiet();
    must(rmdir("elsewhere/d"));
    expect_notes(directory, NOTE_DELETE);
}

Test(vnode, a_rename_in_place_writes_the_directory)
{
    int directory = make_directory("d");
    int file = make_file("d/file", 0);
    struct stat status;

    must(mkdir("d/a", 0700));
    must(mkdir("d/b", 0700));
    watch(directory, CHANGES);
    watch(file, CHANGES);
    must(rename("d/file", "d/renamed"));
    expect_notes_on_both(directory, NOTE_WRITE, file, NOTE_RENAME);

    must(fstat(directory, &status));
    must(rename("d/a", "d/b"));
    expect_notes(directory, NOTE_WRITE | (status.st_nlink > 1 ? NOTE_LINK : 0));
}

Test(vnode, a_waiter_woken_by_half_a_rename_waits_for_the_other_half)
{
    int directory = make_directory("d");
    struct waiter waiter;

    make_file("d/0", 0);
    watch(directory, CHANGES);
    for (int i = 0; i < 50; i++) {
        waiter_start(&waiter, kq);
        must(rename(i % 2 ? "d/1" : "d/0", i % 2 ? "d/0" : "d/1"));
        cr_assert(waiter_join(&waiter) == 1 && waiter.event.fflags == NOTE_WRITE);
        expect_quiet();
    }
}

Test(vnode, a_rename_between_directories_extends_both)
{
    int from = make_directory("from");
    int to = make_directory("to");

    make_file("from/file", 0);
    must(mkdir("from/sub", 0700));
    watch(from, CHANGES);
    watch(to, CHANGES);
    must(rename("from/file", "to/file"));
    expect_notes_on_both(from, GROWTH, to, GROWTH);
    must(rename("from/sub", "to/sub"));
    expect_notes_on_both(from, GROWTH | NOTE_LINK, to, GROWTH | NOTE_LINK);
    must(rename("to/file", "unwatched"));
    expect_notes(to, GROWTH);
}

Test(vnode, being_replaced_by_a_rename_is_delete)
{
    int file = watch(make_file("file", 5), CHANGES);
    int directory = watch(make_directory("d"), CHANGES);

    make_file("file.new", 9);
    must(rename("file.new", "file"));
    expect_notes(file, NOTE_DELETE);
    must(mkdir("d.new", 0700));
    must(rename("d.new", "d"));
    expect_notes(directory, NOTE_DELETE);
}

Test(vnode, open_read_and_the_last_close_are_reported)
{
    int file = watch(make_file("file", 5), USES);
    int reader = must(open("file", O_RDONLY));

    expect_notes(file, NOTE_OPEN);
    take(reader, 1);
    expect_notes(file, NOTE_READ);
    close(must(dup(reader)));
    expect_quiet();
    close(reader);
    expect_notes(file, NOTE_CLOSE);
    close(must(open("file", O_WRONLY)));
    expect_notes(file, NOTE_OPEN | NOTE_CLOSE_WRITE);

    int directory = watch(make_directory("d"), NOTE_READ);
    DIR *listing = opendir("d");
    cr_assert(listing != NULL && readdir(listing) != NULL);
    expect_notes(directory, NOTE_READ);
    closedir(listing);
}

Test(vnode, a_store_through_mmap_raises_nothing_and_o_trunc_is_attrib)
{
    int file = watch(make_file("file", 5), CHANGES | NOTE_OPEN);
    char *bytes = mmap(NULL, 5, PROT_WRITE, MAP_SHARED, file, 0);

    cr_assert_neq(bytes, MAP_FAILED);
    bytes[0] = 'x';
    expect_quiet();
    munmap(bytes, 5);
    must(open("file", O_WRONLY | O_TRUNC));
    expect_notes(file, NOTE_OPEN | NOTE_ATTRIB);
}

Test(vnode, a_later_registration_does_not_get_an_earlier_change)
{
    int first = watch(make_file("file", 0), CHANGES);

    put(first, 1);
    watch(must(dup(first)), CHANGES);
    expect_notes(first, GROWTH);
}

static int queue_limit(void)
{
    char text[16] = "";
    int fd = must(open("/proc/sys/fs/inotify/max_queued_events", O_RDONLY));

    must(read(fd, text, sizeof(text) - 1));
    return (int)strtol(text, NULL, 10);
}

Test(vnode, an_inotify_overflow_loses_no_change)
{
    const unsigned int expected[] = {
        GROWTH, NOTE_DELETE, NOTE_RENAME, NOTE_ATTRIB, NOTE_WRITE, NOTE_DELETE, 0};
    const int fds[] = {make_file("grown", 0),    make_file("deleted", 0),
                       make_file("renamed", 0),  make_file("chmodded", 0),
                       make_directory("filled"), make_directory("removed"),
                       make_file("untouched", 0)};
    const int noisy[] = {make_file("a", 1), make_file("b", 1)};
    int limit = queue_limit();
    struct kevent events[16];

    needs(limit <= 1 << 18, "inotify's queue is too long to fill");
    for (int i = 0; i < COUNT_OF(fds); i++)
        watch(fds[i], CHANGES);
    watch(noisy[0], NOTE_EXTEND);
    watch(noisy[1], NOTE_EXTEND);
    for (int i = 0; i <= limit; i++)
        must(pwrite(noisy[i % 2], "x", 1, 0));
    put(fds[0], 1);
    must(unlink("deleted"));
    must(rename("renamed", "moved"));
    must(fchmod(fds[3], 0644));
    make_file("filled/new", 0);
    must(rmdir("removed"));

    int count = collect(kq, events, COUNT_OF(events));
    cr_assert_eq(count, 6);
    for (int i = 0; i < COUNT_OF(fds); i++) {
        unsigned int notes = 0;
        for (int e = 0; e < count; e++)
            notes |= events[e].ident == (uintptr_t)fds[i] ? events[e].fflags : 0;
        cr_expect_eq(notes, expected[i], "file %d has %#x", i, notes);
    }
}

Test(vnode, many_files_share_one_inotify_instance)
{
    enum { COUNT = 300 };
    struct kevent events[COUNT];
    char name[16];
    int fds[COUNT];

    for (int i = 0; i < COUNT; i++) {
        snprintf(name, sizeof(name), "%d", i);
        fds[i] = make_file(name, 0);
    }
    int before = count_descriptors();
    for (int i = 0; i < COUNT; i++)
        put(watch(fds[i], NOTE_WRITE), 1);
    cr_assert_eq(count_descriptors(), before + 2, "inotify and the mount table");
    cr_assert_eq(collect(kq, events, COUNT), COUNT);
}

/* Some kernels do this when the last name goes. A number is refused unless it is an inotify. */
static void drop_inotify_watch(int watch)
{
    int dropped = 0;

    for (int fd = 0; fd < 64; fd++)
        dropped += inotify_rm_watch(fd, watch) == 0;
    cr_assert_eq(dropped, 1);
}

Test(vnode, a_watch_that_inotify_drops_is_made_again_and_misses_no_change)
{
    int writer = make_file("file", 0);
    int reader = must(open("file", O_RDONLY));

    watch(writer, CHANGES);
    add(reader, EVFILT_READ, EV_CLEAR);
    drop_inotify_watch(1);
    for (int i = 0; i < 2; i++) {
        put(writer, 1);
        expect_notes_on_both(writer, GROWTH, reader, 0);
    }
}

Test(vnode, a_file_that_had_no_name_at_the_add_is_never_renamed)
{
    int fd = make_file("file", 0);

    must(unlink("file"));
    watch(fd, CHANGES);
    await_next_tick();
    must(fchmod(fd, 0600));
    expect_notes(fd, NOTE_ATTRIB);
}
