// A user's C++ program. It succeeds only if the fclose() inside libstdc++ reaches the library.
#include <sys/event.h>

#include <ctime>
#include <err.h>
#include <fstream>
#include <unistd.h>

int main()
{
    const timespec now{};
    const int kq = kqueue();
    struct kevent event;

    // The stream hides its descriptor, but takes the lowest free number.
    const int fd = dup(kq);
    close(fd);
    std::ifstream stream("/dev/zero");
    const int copy = dup(fd);

    EV_SET(&event, fd, EVFILT_READ, EV_ADD, 0, 0, nullptr);
    if (kevent(kq, &event, 1, &event, 1, &now) != 1 || (event.flags & EV_ERROR) != 0)
        errx(1, "no event for a readable device");

    stream.close();
    if (dup(copy) != fd || kevent(kq, nullptr, 0, &event, 1, &now) != 0)
        errx(1, "closing the stream was not seen");
    return 0;
}
