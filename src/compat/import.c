#include "compat/import.h"
