#include "levels/blueprint.hpp"

#include "core/failure.hpp"

#include <list>
#include <mutex>

namespace ferry::runtime {
namespace {

class Blueprints {
public:
  const Blueprint* intern(Blueprint fresh) {
    const std::scoped_lock lock(mutex_);
    const auto known = std::ranges::find(all_, fresh);
    return known != all_.end() ? &*known : &all_.emplace_back(std::move(fresh));
  }

private:
  std::mutex mutex_;
  std::list<Blueprint> all_;
};

bool is_in_level(const abi::RowSource& source, const abi::Plan& plan) {
  return source.leaf != abi::none && plan.leaves[source.leaf].is_level();
}

/// Returns a level's leaf, and those of all that it leads to or from.
std::vector<std::uint32_t> levels_joined_to(std::uint32_t first, const abi::Plan& plan) {
  const auto leads_to = [&](std::uint32_t from, std::uint32_t to) {
    return std::ranges::count(plan.leaves[to].level.sources, from, &abi::RowSource::leaf) != 0;
  };
  std::vector<std::uint32_t> found = {first};
  for (std::size_t next = 0; next < found.size(); ++next)
    for (std::uint32_t leaf = 0; leaf < plan.leaves.size(); ++leaf)
      if (plan.leaves[leaf].is_level() && std::ranges::count(found, leaf) == 0 &&
          (leads_to(leaf, found[next]) || leads_to(found[next], leaf)))
        found.push_back(leaf);
  return found;
}

/// Passes on what a level's place in the blueprint decides: downwards that it is linked or stale, and upwards that it
/// is divided.
void spread_traits(std::vector<LevelShape>& levels) {
  for (std::size_t round = 0; round < levels.size(); ++round)
    for (LevelShape& shape : levels)
      for (const abi::RowSource& source : shape.level.sources)
        if (source.leaf != abi::none) {
          LevelShape& parent = levels[source.leaf];
          parent.has_pointers = true;
          parent.is_divided |= shape.is_divided;
          shape.is_in_linked |= parent.is_in_linked;
          shape.may_be_stale |= parent.may_be_stale;
        }
  for (LevelShape& shape : levels)
    shape.is_divided &= shape.level.rows == abi::Rows::arrays && !shape.is_in_linked;
}

Component describe_component(std::vector<std::uint32_t> leaves, const abi::Plan& plan, const abi::Module& module) {
  Component component{.leaves = std::move(leaves)};
  Blueprint blueprint;
  for (const std::uint32_t number : component.leaves) {
    const abi::Leaf& leaf = plan.leaves[number];
    LevelShape& shape = blueprint.levels.emplace_back(
        LevelShape{.level = leaf.level,
                   .extent = leaf.extent != abi::none ? module.extents[leaf.extent] : nullptr,
                   .element_size = leaf.element_size,
                   .alignment = leaf.alignment,
                   .container_size = leaf.container_size,
                   .is_in_linked = leaf.level.is_linked,
                   .may_be_stale = !leaf.level.is_owned,
                   .is_divided = leaf.written});
    for (abi::RowClass& known : shape.level.classes)
      shape.tables.push_back(reinterpret_cast<std::uintptr_t>(module.variables[std::exchange(known.variable, 0)]));
    for (const abi::RowSource* own = leaf.level.sources.data(); abi::RowSource& source : shape.level.sources) {
      if (is_in_level(source, plan)) {
        source.leaf = std::ranges::find(component.leaves, source.leaf) - component.leaves.begin();
      } else {
        // A raw pointer's array may end in elements that are no longer in use.
        shape.may_be_stale |= source.leaf != abi::none && plan.leaves[source.leaf].is_pointer;
        source.leaf = abi::none;
        source.object = component.sources.size();
        component.sources.push_back(own);
      }
      ++own;
    }
  }
  spread_traits(blueprint.levels);

  Blueprint undivided = blueprint;
  for (LevelShape& shape : undivided.levels)
    shape.is_divided = false;
  if (undivided != blueprint)
    blueprint.undivided = immortal<Blueprints>().intern(std::move(undivided));
  component.blueprint = immortal<Blueprints>().intern(std::move(blueprint));
  return component;
}

} // namespace

std::vector<Component> find_components(const abi::Plan& plan, const abi::Module& module) {
  std::vector<Component> components;
  for (std::uint32_t leaf = 0; leaf < plan.leaves.size(); ++leaf) {
    const auto has_it = [&](const Component& known) { return std::ranges::count(known.leaves, leaf) != 0; };
    const auto is_root = [&](const abi::RowSource& source) { return !is_in_level(source, plan); };
    // Starting from the top gives the levels the same order in most kernels.
    if (std::ranges::any_of(plan.leaves[leaf].level.sources, is_root) && std::ranges::none_of(components, has_it))
      components.push_back(describe_component(levels_joined_to(leaf, plan), plan, module));
  }
  return components;
}

} // namespace ferry::runtime
