/* Finding the signal state that all copies of the library in a process share. */
#include "source/signal_state.h"

#include "base/process.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

__attribute__((used)) struct signal_state skq_own_signals;
struct signal_state *skq_signals = &skq_own_signals;

/* A plug-in's symbols may be hidden or local, but anyone can read its ELF notes. */
struct note {
    ElfW(Nhdr) header;
    char name[8];
    int32_t distance; /* from this field to the copy's own state */
};

#define NOTE_NAME       "splitkq"
#define QUOTED(text)    #text
#define EXPANDED(macro) QUOTED(macro)

// clang-format off
__asm__(".pushsection .note.splitkq, \"a\", %note\n"
        ".balign 4\n"
        ".long 8, 4, " EXPANDED(SIGNAL_STATE_VERSION) "\n"
        ".asciz \"" NOTE_NAME "\"\n"
        ".long skq_own_signals - .\n"
        ".popsection");
// clang-format on

struct search {
    struct signal_state *first;
    const char *first_path;
    const char *own_path;
};

static size_t padded(size_t size)
{
    return (size + 3) & ~(size_t)3;
}

static struct signal_state *state_in_notes(char *notes, size_t size)
{
    for (size_t at = 0; at + sizeof(struct note) <= size;) {
        struct note *note = (void *)(notes + at);

        if (note->header.n_type == SIGNAL_STATE_VERSION &&
            memcmp(note->name, NOTE_NAME, sizeof(note->name)) == 0)
            return (void *)(notes + at + offsetof(struct note, distance) + note->distance);
        at += sizeof(note->header) + padded(note->header.n_namesz) + padded(note->header.n_descsz);
    }
    return NULL;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct search *search = argument;

    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_NOTE || segment->p_align > 4)
            continue;

        char *notes = (char *)(object->dlpi_addr + segment->p_vaddr); // NOLINT(*-no-int-to-ptr)
        struct signal_state *state = state_in_notes(notes, segment->p_memsz);
        if (state != NULL && search->first == NULL) {
            search->first = state;
            search->first_path = object->dlpi_name;
        }
        if (state == &skq_own_signals) {
            search->own_path = object->dlpi_name;
            return 1;
        }
    }
    return 0;
}

static void keep_loaded(const char *path)
{
    void *(*open_library)(const char *, int);

    /* Looked up, because glibc has the linker warn every fully static program that names it. */
    *(void **)&open_library = dlsym(RTLD_DEFAULT, "dlopen");
    if (open_library != NULL && path != NULL && path[0] != '\0')
        open_library(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/* The loader runs one constructor at a time, so two copies never join at once. */
void skq_signals_join(struct library_copy *copy)
{
    struct search search = {0};

    dl_iterate_phdr(search_object, &search);
    if (search.first != NULL && search.first != &skq_own_signals) {
        /* From here on each holds pointers into the other. */
        keep_loaded(search.first_path);
        keep_loaded(search.own_path);
        skq_signals = search.first;
    }
    if (skq_signals->owner == 0)
        skq_signals->owner = getpid();

    _Atomic(struct library_copy *) *end = &skq_signals->copies;
    while (*end != NULL)
        end = &(*end)->next;
    *end = copy;
}

bool skq_signals_are_ours(void)
{
    return skq_signals->owner == getpid();
}

bool skq_signals_inherit(void)
{
    pid_t self = getpid();

    if (atomic_exchange(&skq_signals->owner, self) == self)
        return false;
    skq_signals->locked = 0;
    skq_signals->lock_holder = 0;
    return true;
}

void skq_signals_lock(sigset_t *saved_mask)
{
    skq_masked_lock(&skq_signals->locked, saved_mask);
    STORE_RELAXED(&skq_signals->lock_holder, (uintptr_t)pthread_self());
}

void skq_signals_unlock(const sigset_t *saved_mask)
{
    STORE_RELAXED(&skq_signals->lock_holder, 0);
    skq_masked_unlock(&skq_signals->locked, saved_mask);
}

bool skq_signals_lock_is_mine(void)
{
    return LOAD_RELAXED(&skq_signals->lock_holder) == (uintptr_t)pthread_self();
}
