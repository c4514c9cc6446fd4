// An allocator that looks at one of the program's numbers.
#include <cstdlib>
#include <new>

const int* watched_by_allocator = nullptr; // NOLINT(misc-use-internal-linkage)
int seen_by_allocator = 0;                 // NOLINT(misc-use-internal-linkage)

namespace {

void look() {
  if (watched_by_allocator != nullptr)
    seen_by_allocator = *watched_by_allocator;
}

} // namespace

void* operator new(std::size_t bytes) { return look(), std::malloc(bytes); }
void operator delete(void* block) noexcept { look(), std::free(block); }
