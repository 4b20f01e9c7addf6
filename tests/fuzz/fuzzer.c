/* The harness under libFuzzer. */
#include "fuzz/harness.h"
#include "fuzz/targets.h"

#include <stdbool.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static bool has_started;

    if (!has_started)
        targets_start();
    has_started = true;
    harness_run(bytes, size);
    return 0;
}
