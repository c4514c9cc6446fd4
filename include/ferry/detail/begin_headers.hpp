// Shields the headers that follow from a program's flags, until end_headers.hpp. Both may be included many times.

// A program's warning flags are meant for its own code, so they are turned off for Ferry's headers.
#if defined(__clang__) && !defined(FERRY_HEADER_WARNINGS)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
#endif

// Builds often choose a type or a size with a short macro such as -DT=float. `T` is the only such name that Ferry's
// headers use, so it is hidden while they are read.
#pragma push_macro("T")
#undef T
