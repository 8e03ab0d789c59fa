/* The help of a foreign command, made from its tables. */
#include "cli/foreign/line.h"
#include "cli/output.h"

enum { FLAG_COLUMN = 32, COMMAND_COLUMN = 17 };

static void print_flag(const struct foreign_flag *foreign)
{
    const struct flag *flag = &foreign->flag;
    AUTO_BUFFER struct buffer spelling = {0};
    if (flag->letter)
        buffer_printf(&spelling, "-%c, ", flag->letter);
    buffer_printf(&spelling, "%s--%s", flag->letter ? "" : "    ", flag->name);
    if (flag->value)
        buffer_printf(&spelling, " %s%s", flag->value,
                      flag->repeats || foreign->splits ? "..." : "");

    AUTO_BUFFER struct buffer aliases = {0};
    for (struct slice rest = slice_of(foreign->aliases ?: ""); rest.length;) {
        struct slice alias = slice_split(&rest, ' ');
        buffer_printf(&aliases, "%s--%.*s%s", aliases.length ? ", " : " (also ", SLICE_ARGS(alias),
                      rest.length ? "" : ")");
    }
    print("  %-*s  %s%s", FLAG_COLUMN, buffer_string(&spelling), flag->help,
          buffer_string(&aliases));
}

void foreign_line_print_help(const struct foreign_line *line)
{
    const struct foreign_command *command = foreign_line_command(line);
    AUTO_FREE char *name = foreign_line_name(line);
    const char *operands = command->commands ? "COMMAND" : command->operands;
    print("Usage: kaon %s%s%s [FLAGS]", name, operands ? " " : "", operands ?: "");
    print("\n%s.", command->summary);
    if (command->aliases)
        print("\nAliases: %s", command->aliases);

    if (command->commands)
        print("\nCommands:");
    for (const struct foreign_command *const *child = command->commands; child && *child; child++)
        if (!(*child)->refusal)
            print("  %-*s  %s", COMMAND_COLUMN, (*child)->name, (*child)->summary);

    print("\nFlags:");
    AUTO_FREE const struct foreign_flag **flags = foreign_line_flags(line);
    for (const struct foreign_flag **flag = flags; *flag; flag++)
        if (!(*flag)->refusal)
            print_flag(*flag);
    print_flag(&(struct foreign_flag){help_flag});
}
