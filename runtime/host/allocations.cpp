#include "host/allocations.hpp"

#include "host/blocks.hpp"
#include "host/imports.hpp"

#include <algorithm>
#include <mutex>
#include <string_view>

namespace ferry::runtime {
namespace {

/// What one of the allocator's functions does, as far as its first few arguments tell.
enum class Duty : std::uint8_t {
  frees,             ///< (block, ...). It also serves for rare functions that resize, whose result then goes unknown.
  resizes,           ///< (block, size)
  allocates,         ///< (size, ...)
  allocates_aligned, ///< (alignment, size)
  allocates_zeros,   ///< (count, size)
  allocates_into,    ///< (&block, alignment, size)
};

struct AllocatorFunction {
  const char* name;
  Duty duty;
};

/// Those that end a block's life come first, so that they are heard before any block is noted. The operators
/// here are for an allocator that has its own. The C++ library's call `malloc` and `free`.
constexpr auto allocator_functions = std::to_array<AllocatorFunction>({
    {"free", Duty::frees},
    {"free_sized", Duty::frees},
    {"free_aligned_sized", Duty::frees},
    {"reallocarray", Duty::frees},
    {"dallocx", Duty::frees},
    {"sdallocx", Duty::frees},
    {"rallocx", Duty::frees},
    {"xallocx", Duty::frees},
    {"_ZdlPv", Duty::frees},
    {"_ZdlPvm", Duty::frees},
    {"_ZdlPvRKSt9nothrow_t", Duty::frees},
    {"_ZdlPvSt11align_val_t", Duty::frees},
    {"_ZdlPvmSt11align_val_t", Duty::frees},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", Duty::frees},
    {"_ZdaPv", Duty::frees},
    {"_ZdaPvm", Duty::frees},
    {"_ZdaPvRKSt9nothrow_t", Duty::frees},
    {"_ZdaPvSt11align_val_t", Duty::frees},
    {"_ZdaPvmSt11align_val_t", Duty::frees},
    {"_ZdaPvSt11align_val_tRKSt9nothrow_t", Duty::frees},
    {"realloc", Duty::resizes},
    {"malloc", Duty::allocates},
    {"valloc", Duty::allocates},
    {"calloc", Duty::allocates_zeros},
    {"memalign", Duty::allocates_aligned},
    {"aligned_alloc", Duty::allocates_aligned},
    {"posix_memalign", Duty::allocates_into},
    {"_Znwm", Duty::allocates},
    {"_ZnwmRKSt9nothrow_t", Duty::allocates},
    {"_ZnwmSt11align_val_t", Duty::allocates},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", Duty::allocates},
    {"_Znam", Duty::allocates},
    {"_ZnamRKSt9nothrow_t", Duty::allocates},
    {"_ZnamSt11align_val_t", Duty::allocates},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", Duty::allocates},
});

/// All of them take words in registers, and none more than four.
using Word = std::uintptr_t;
using WordFunction = Word (*)(Word, Word, Word, Word);

constinit std::array<WordFunction, allocator_functions.size()> original_functions{};

const void* as_block(Word word) { return reinterpret_cast<const void*>(word); }

template <std::size_t Number> Word substitute(Word first, Word second, Word third, Word fourth) {
  constexpr Duty duty = allocator_functions[Number].duty;
  const HostRange before = duty == Duty::resizes && first != 0 ? Blocks::around(first) : HostRange();
  if constexpr (duty == Duty::frees || duty == Duty::resizes)
    Blocks::forget(as_block(first));
  const Word result = original_functions[Number](first, second, third, fourth);
  if constexpr (duty == Duty::allocates)
    Blocks::note(as_block(result), first);
  else if constexpr (duty == Duty::allocates_aligned || duty == Duty::resizes)
    Blocks::note(as_block(result), second);
  else if constexpr (duty == Duty::allocates_zeros)
    Blocks::note(as_block(result), first * second);
  else if (duty == Duty::allocates_into && static_cast<int>(result) == 0)
    Blocks::note(*reinterpret_cast<void**>(first), third);
  if (duty == Duty::resizes && result == 0 && second != 0) // It failed, so the block lives on.
    Blocks::note(before.data(), before.size());
  return result;
}

constexpr auto substitutes = []<std::size_t... Number>(std::index_sequence<Number...>) {
  return std::array<WordFunction, sizeof...(Number)>{substitute<Number>...};
}(std::make_index_sequence<allocator_functions.size()>{});

// The C++ library's plain operators only pass each call on, by up to three jumps. A shortcut past them wins back most
// of the time that the table takes.
constexpr std::array plain_operators = {"_Znwm", "_Znam", "_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm"};
constinit std::array<const void*, plain_operators.size()> library_operators{};

consteval std::size_t number_of(std::string_view name) {
  return std::ranges::find(allocator_functions, name, &AllocatorFunction::name) - allocator_functions.begin();
}

/// If there is no memory, the library's operator calls the new handler, or throws.
template <std::size_t Number> Word shortcut_new(Word size) {
  const Word block = substitute<number_of("malloc")>(std::max<Word>(size, 1), 0, 0, 0);
  return block != 0 ? block : reinterpret_cast<Word (*)(Word)>(const_cast<void*>(library_operators[Number]))(size);
}

template <std::size_t Number> Word shortcut_delete(Word block) { return substitute<number_of("free")>(block, 0, 0, 0); }

constexpr std::array shortcuts = {shortcut_new<0>,    shortcut_new<1>,    shortcut_delete<2>,
                                  shortcut_delete<3>, shortcut_delete<4>, shortcut_delete<5>};

/// The operators call each other, so this does nothing if the program has replaced any of them.
void take_shortcuts() {
  const void* cxx_library = find_export("__gxx_personality_v0").library;
  const auto is_librarys = [&](const char* name) {
    const Export found = find_export(name);
    return found.address != nullptr && found.library == cxx_library && !found.is_in_executable;
  };
  if (!std::ranges::all_of(plain_operators, is_librarys))
    return;
  for (std::size_t k = 0; k < plain_operators.size(); ++k) {
    library_operators[k] = find_export(plain_operators[k]).address;
    if (is_librarys(plain_operators[k])) // Otherwise it is a second name of an earlier one.
      redirect_everywhere(library_operators[k], reinterpret_cast<const void*>(shortcuts[k]));
  }
}

bool install_sanitizer_hooks() {
  using Install = int (*)(void (*)(const void*, std::size_t), void (*)(const void*));
  // A sanitizer that has no allocator has the second function too.
  const void* install = find_export("__sanitizer_get_allocated_size").address != nullptr
                            ? find_export("__sanitizer_install_malloc_and_free_hooks").address
                            : nullptr;
  if (install != nullptr)
    reinterpret_cast<Install>(const_cast<void*>(install))(Blocks::note, Blocks::forget);
  return install != nullptr;
}

void redirect_allocator() {
  const Export allocator = find_export("malloc");
  if (allocator.is_in_executable || find_export("free").library != allocator.library ||
      find_export("realloc").library != allocator.library)
    return;
  for (std::size_t k = 0; k < allocator_functions.size(); ++k) {
    // A second name of a function that is already redirected now leads to this library, and so is skipped.
    const Export found = find_export(allocator_functions[k].name);
    if (found.library != allocator.library)
      continue;
    original_functions[k] = reinterpret_cast<WordFunction>(const_cast<void*>(found.address));
    if (!redirect_everywhere(found.address, reinterpret_cast<const void*>(substitutes[k])))
      return;
  }
  take_shortcuts();
}

} // namespace

void track_blocks() {
  static std::once_flag once;
  std::call_once(once, [] {
    if (!install_sanitizer_hooks())
      redirect_allocator();
  });
}

const void* before_redirection(const void* function) {
  for (std::size_t k = 0; k < shortcuts.size(); ++k)
    if (function == reinterpret_cast<const void*>(shortcuts[k]))
      return library_operators[k];
  const auto* found = std::ranges::find(substitutes, reinterpret_cast<WordFunction>(const_cast<void*>(function)));
  return found != substitutes.end() ? reinterpret_cast<const void*>(original_functions[found - substitutes.begin()])
                                    : function;
}

} // namespace ferry::runtime
