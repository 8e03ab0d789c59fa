/* How the address sanitizer must behave to live in a sandbox, in a build that has it. */

const char *__asan_default_options(void); /* NOLINT: the sanitizer chose the name */

/* Finding leaks takes ptrace, a function's crash is not ours to report, and the quarantine counts
 * towards the function's memory. */
const char *__asan_default_options(void) /* NOLINT */
{
    return "detect_leaks=0:handle_segv=0:allocator_may_return_null=1:quarantine_size_mb=2";
}
