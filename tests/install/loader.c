/* loader LIBRARY: the same as caller.c, for a library that is opened at run time. */
#include <dlfcn.h>
#include <err.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    int (*consume)(void);

    if (library == NULL)
        errx(2, "cannot open the library: %s", dlerror());
    *(void **)&consume = dlsym(library, "consume");
    return consume();
}
