// Undoes begin_headers.hpp.

#pragma pop_macro("T")

#if defined(__clang__) && !defined(FERRY_HEADER_WARNINGS)
#pragma clang diagnostic pop
#endif
