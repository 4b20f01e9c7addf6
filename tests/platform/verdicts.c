/* Each way for a test to end. verdicts.sh checks what the runner makes of them. */
#include "platform/criterion/criterion.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void crash(void)
{
    raise(SIGKILL);
}

TestSuite(in_its_fixture, .fini = crash);
TestSuite(slow, .timeout = 1);

Test(plain, passes)
{
    cr_assert_eq(getpgrp(), getpid());
}

Test(plain, skips)
{
    cr_skip_test("a reason");
}

Test(plain, fails_an_assertion)
{
    cr_assert_eq(getpid(), 0);
}

Test(plain, fails_and_then_skips)
{
    cr_expect_eq(getpid(), 0);
    cr_skip_test("a reason");
}

Test(plain, exits)
{
    exit(0);
}

Test(in_its_fixture, crashes)
{
    cr_assert_neq(getpid(), 0);
}

Test(slow, hangs)
{
    pause();
}
