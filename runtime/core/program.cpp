#include "core/program.hpp"

#include "core/reader.hpp"

#include <algorithm>
#include <atomic>
#include <cassert>
#include <set>

namespace ferry::runtime {
namespace {

std::set<std::string_view> entries_of(const abi::Target& target) {
  std::set<std::string_view> names;
  const auto add_names = [&](const abi::Plan& plan) {
    for (const abi::Variant& variant : plan.variants)
      names.insert(variant.symbol);
  };
  std::ranges::for_each(target.kernels, add_names);
  std::ranges::for_each(target.fusions, add_names, &abi::Fusion::plan);
  return names;
}

} // namespace

Program::Program(const abi::Module& module) : source(module.source), checksum(module.checksum) {
  ModuleContents contents = read_module(module);
  manifest = std::move(contents.manifest);
  images = std::move(contents.images);

  std::set<std::string_view> names;
  for (const abi::Target& target : manifest.targets)
    names.merge(entries_of(target));
  symbols = {names.begin(), names.end()};
}

const abi::Target& Program::target(abi::Family family) const {
  const auto found = std::ranges::find(manifest.targets, family, &abi::Target::family);
  assert(found != manifest.targets.end() && "`read_module` has checked that each image has its tables");
  return *found;
}

std::vector<std::string> Program::symbols_for(abi::Family family) const {
  if (symbols.empty()) // A tool's program has no tables.
    return {};
  const std::set<std::string_view> own = entries_of(target(family));
  std::vector<std::string> names = symbols;
  std::ranges::replace_if(names, [&](const std::string& name) { return !own.contains(name); }, "");
  return names;
}

std::size_t Program::symbol_of(const abi::Variant& variant) const {
  return std::ranges::lower_bound(symbols, variant.symbol) - symbols.begin();
}

std::string Program::architectures() const {
  std::string list;
  for (const Image& image : images) // An architecture may have both PTX and machine code.
    if (&*std::ranges::find(images, image.arch, &Image::arch) == &image)
      list += (list.empty() ? "" : ", ") + image.arch;
  return list;
}

void Programs::add(abi::Module& module) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::find(modules_, &module) == modules_.end())
    modules_.push_back(&module);
}

void Programs::remove(abi::Module& module) {
  const std::scoped_lock lock(mutex_);
  std::erase(modules_, &module);
}

const Program& Programs::read(abi::Module& module) {
  if (module.state != nullptr)
    return *static_cast<const Program*>(module.state);
  // A library that is opened again gets its earlier program, whose code the devices still have loaded.
  auto known = std::ranges::find(programs_, module.checksum, &Program::checksum);
  Program& program = known != programs_.end() ? *known : programs_.emplace_back(module);
  std::atomic_ref(module.state).store(&program, std::memory_order_release);
  return program;
}

const Program& Programs::of(abi::Module& module) {
  if (const void* state = std::atomic_ref(module.state).load(std::memory_order_acquire))
    return *static_cast<const Program*>(state);
  add(module); // A constructor with a high priority can launch before the module's own has run.
  const std::scoped_lock lock(mutex_);
  return read(module);
}

std::vector<const Program*> Programs::with_code() {
  const std::scoped_lock lock(mutex_);
  std::vector<const Program*> all;
  for (abi::Module* module : modules_)
    if (const Program& program = read(*module); !program.images.empty())
      all.push_back(&program);
  return all;
}

} // namespace ferry::runtime
