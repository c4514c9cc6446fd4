// Describes levels apart from any one plan, so that kernels which follow the same pointers share their tables.
#pragma once

#include <ferry/abi/manifest.hpp>

#include <span>

namespace ferry::runtime {

struct LevelShape {
  /// Here a source's `leaf` is a number among the blueprint's levels, or else its `object` is one among the *roots*:
  /// the flat arrays and the host objects that hold pointers.
  abi::Level level;
  std::vector<std::uintptr_t> tables; ///< For each class, the pointer to a virtual table that tells it.
  abi::ExtentFunction extent = nullptr;
  std::uint64_t element_size = 0, alignment = 1, container_size = 0;
  bool is_in_linked = false; ///< It, or some level on the way to it, is linked.
  bool may_be_stale = false; ///< Some row that no launch follows may have been freed, and be anyone's by now.
  bool has_pointers = false; ///< It is the source of some level.
  /// Pointers into one array each get the part up to the next, since the summary must tell their rows apart.
  bool is_divided = false;

  bool operator==(const LevelShape&) const = default;
  [[nodiscard]] bool has_objects() const { return level.rows == abi::Rows::objects; }
};

/// Levels that lead to each other. Equal blueprints are one object, which lasts as long as the process.
struct Blueprint {
  std::vector<LevelShape> levels;
  const Blueprint* undivided = nullptr; ///< The same with nothing divided, if that differs.

  bool operator==(const Blueprint&) const = default;
};

/// One blueprint in a plan.
struct Component {
  const Blueprint* blueprint;
  std::vector<std::uint32_t> leaves;          ///< For each of its levels.
  std::vector<const abi::RowSource*> sources; ///< For each of its roots.
};

std::vector<Component> find_components(const abi::Plan& plan, const abi::Module& module);

} // namespace ferry::runtime
