/* libfuzzer.c: hands libFuzzer's inputs to a target. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_target((struct slice){(const char *)data, size});
    return 0;
}
