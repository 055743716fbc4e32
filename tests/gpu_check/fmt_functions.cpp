// Debian has fmt only as a shared library. With its functions compiled in, the program does
// without.

#define FMT_HEADER_ONLY
#include <fmt/format.h>
