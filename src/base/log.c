#include "base/log.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

static const char *process_name = "kaon";

void log_set_name(const char *name)
{
    process_name = name;
}

void log_line(const char *level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);

    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "%s %s: %s", timestamp_of(clock_wall_ms()).text, process_name, level);
    text_append_printable(&line, slice_of(message));
    buffer_append_byte(&line, '\n');
    fs_write_all(STDERR_FILENO, buffer_slice(&line));
}
