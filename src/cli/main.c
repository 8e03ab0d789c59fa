#include "base/text.h"

int main(int argc, char **argv)
{
    return argc > 1 && text_equal(argv[1], "--version") ? 0 : 2;
}
