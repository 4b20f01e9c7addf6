/* Makes a kqueue, which leaves a line in the trace, and says whether it is running set-id. */
#include <stdio.h>
#include <sys/event.h>
#include <unistd.h>

int main(void)
{
    int kq = kqueue();

    puts(getegid() != getgid() ? "set-id" : "plain");
    fflush(stdout);
    /* Not exit(): LeakSanitizer cannot inspect a set-id process. */
    _exit(kq < 0);
}
