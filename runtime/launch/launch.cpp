#include "launch/launch.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"
#include "core/traffic.hpp"
#include "launch/proof.hpp"
#include "launch/residency.hpp"
#include "launch/shape.hpp"

namespace ferry::runtime {
namespace {

/// Stands for host memory that has no place on the device: it compares as the address would, and traps if followed.
std::uintptr_t token_for(std::uintptr_t host) { return host == 0 ? 0 : host ^ (std::uintptr_t{1} << 62); }

class Launch {
public:
  Launch(Device& device, BoundKernel& kernel, const abi::Domain& domain, const abi::Module& module, const void* root)
      : device_(device), kernel_(kernel), plan_(*kernel.plan), site_(*kernel.site),
        domain_(with_members(domain, plan_, site_)), reach_(plan_, site_, module, root, &memory_) {}

  void run(const Program& program) {
    const bool has_aliases = check_overlaps();
    find_residents();
    place_leaves();
    const bool reduces = plan_.partial_bytes != 0;
    const Geometry geometry = choose_geometry(domain_, plan_);
    if (reduces)
      partials_ =
          allocate(plan_.partial_bytes * std::max<std::uint64_t>(ample_blocks, std::uint64_t{geometry.grid[0]} *
                                                                                   geometry.grid[1] * geometry.grid[2]),
                   "partial results");
    std::pmr::vector<std::uint64_t> block(plan_.block_size / sizeof(std::uint64_t), &memory_);
    if (plan_.recursive)
      stack_limit_ = device_.load(program, kernel_, abi::Variant::general).stack_limit;
    for (const abi::Value& value : plan_.values)
      store(value, reinterpret_cast<std::byte*>(block.data()) + value.position);

    const bool is_cpu = device_.id().family == abi::Family::cpu;
    const bool is_tuned =
        prove_launch(kernel_, domain_, reach_, block) && !has_aliases && (geometry.covers || reduces || is_cpu);
    const LoadedKernel& code = device_.load(program, kernel_, is_tuned ? abi::Variant::tuned : abi::Variant::general);
    if (const std::uint32_t threads = geometry.block[0] * geometry.block[1] * geometry.block[2];
        threads > code.max_threads)
      fail(location(site_), ": kernel '", plan_.name, "' needs so many registers that a block takes at most ",
           code.max_threads, " threads, not ", threads);

    const Allocation spilled = plan_.block_size > abi::max_direct_block && !is_cpu ? spill(block) : Allocation();
    if (!plan_.formats.empty())
      device_.reserve_output();
    for (const Mirror& mirror : mirrors_)
      mirror.upload();

    for (Resident* resident : written_residents_)
      resident->dirty = true;
    device_.launch({.kernel = code, .domain = domain_, .plan = plan_, .geometry = geometry, .block = block});
    count_launch(device_.id(), plan_, site_);
    finish();
  }

private:
  [[nodiscard]] std::string spell(const abi::Name& name) const { return "'" + name.spell(site_.arguments) + "'"; }

  [[nodiscard]] HostRange range_of(const abi::Value& value) const {
    const std::uintptr_t begin = reach_.objects[value.source] + value.offset;
    return {.begin = begin, .end = begin + value.size};
  }

  /// Returns whether a written array goes by two names.
  [[nodiscard]] bool check_overlaps() const {
    bool has_aliases = false;
    for (const ReachedLeaf& written : reach_.leaves) {
      if (!written.leaf->written)
        continue;
      for (const ReachedLeaf& other : reach_.leaves) {
        if (&other == &written || !other.leaf->accessed || !other.host.overlaps(written.host))
          continue;
        if (other.host != written.host)
          fail(location(site_), ": ", spell(other.leaf->name), " overlaps a part of ", spell(written.leaf->name),
               ", which kernel '", plan_.name, "' writes");
        has_aliases = true;
      }
      for (const abi::Value& value : plan_.values)
        if (value.borrowed && range_of(value).overlaps(written.host))
          fail(location(site_), ": ", spell(value.name), " overlaps ", spell(written.leaf->name), ", which kernel '",
               plan_.name, "' writes: pass a copy of it");
    }
    return has_aliases;
  }

  void find_residents() {
    for (ReachedLeaf& reached : reach_.leaves) {
      const abi::Leaf& leaf = *reached.leaf;
      Resident* resident =
          leaf.accessed ? residency_.find(
                              device_, {.host = reached.host, .writes = leaf.written, .name = leaf.name, .site = site_})
                        : nullptr;
      if (resident == nullptr)
        continue;
      reached.device = resident->mirror.translate(reached.host.begin);
      if (leaf.written)
        written_residents_.push_back(resident);
    }
  }

  void place_leaves() {
    for (const LeafGroup& group : group_leaves(reach_)) {
      const Mirror& mirror = mirrors_.emplace_back(device_, group, site_);
      for (ReachedLeaf& reached : reach_.leaves)
        if (reached.device == nullptr && group.host.contains(reached.host))
          reached.device = mirror.translate(reached.host.begin);
    }
  }

  /// A reference into an array must compare equal to the element that it names.
  [[nodiscard]] std::uintptr_t device_address(HostRange host) const {
    for (const ReachedLeaf& reached : reach_.leaves)
      if (reached.device != nullptr && reached.host.contains(host))
        return reinterpret_cast<std::uintptr_t>(reached.device) + (host.begin - reached.host.begin);
    return token_for(host.begin);
  }

  [[nodiscard]] std::uintptr_t address_of(const ReachedLeaf& reached) const {
    return reached.device != nullptr ? reinterpret_cast<std::uintptr_t>(reached.device) : device_address(reached.host);
  }

  [[nodiscard]] std::uint64_t distance_of(const abi::Value& value) const {
    const ReachedLeaf& reached = reach_.leaves[value.source];
    return pointer_at(reach_.objects[reached.leaf->object] + value.offset) - reached.host.begin;
  }

  [[nodiscard]] std::uint64_t word_for(const abi::Value& value) const {
    using enum abi::ValueKind;
    switch (value.kind) {
    case identity:
      return device_address({.begin = reach_.objects[value.source],
                             .end = reach_.objects[value.source] + plan_.objects[value.source].size});
    case address:
      return address_of(reach_.leaves[value.source]);
    case count:
      return reach_.leaves[value.source].count;
    case pointer:
      return address_of(reach_.leaves[value.source]) + distance_of(value);
    case distance:
      return distance_of(value);
    case begin:
      return domain_.begin[value.source];
    case extent:
      return domain_.end[value.source] - domain_.begin[value.source];
    case end:
      return domain_.end[value.source];
    case partials:
      return reinterpret_cast<std::uintptr_t>(partials_.data());
    case status:
      return reinterpret_cast<std::uintptr_t>(device_.status());
    case tag:
      return reinterpret_cast<std::uintptr_t>(&kernel_);
    case stack_limit:
      return stack_limit_;
    case bytes:
      break;
    }
    return 0;
  }

  void store(const abi::Value& value, std::byte* to) {
    if (value.kind != abi::ValueKind::bytes) {
      const std::uint64_t word = word_for(value);
      std::memcpy(to, &word, sizeof word);
      return;
    }
    const HostRange host = range_of(value);
    const Resident* resident =
        value.borrowed ? residency_.find(device_, {.host = host, .writes = false, .name = value.name, .site = site_})
                       : nullptr;
    if (resident != nullptr && resident->dirty)
      device_.backend().download(to, resident->mirror.translate(host.begin),
                                 host.size()); // An earlier kernel's result.
    else
      std::memcpy(to, host.data(), host.size());
  }

  Allocation allocate(std::size_t bytes, const char* purpose) {
    Allocation memory = device_.allocator().allocate(bytes);
    if (memory.data() == nullptr)
      fail(location(site_), ": ", device_.name(), " has no memory left for the ", purpose, " of kernel '", plan_.name,
           "'");
    return memory;
  }

  /// Moves the block to device memory, and leaves its address in its place.
  Allocation spill(std::pmr::vector<std::uint64_t>& block) {
    Allocation memory = allocate(plan_.block_size, "arguments");
    device_.backend().upload(memory.data(), block.data(), plan_.block_size);
    block.assign(1, reinterpret_cast<std::uintptr_t>(memory.data()));
    return memory;
  }

  void finish() {
    const bool hands_back = std::ranges::any_of(mirrors_, [](const Mirror& mirror) { return mirror.group().written; });
    // A fault may come late only if the host has yet to ask for something that the kernel wrote.
    if (hands_back || written_residents_.empty() || !plan_.formats.empty() || is_exiting())
      device_.wait();
    if (!plan_.formats.empty())
      device_.print_output(plan_);
    device_.collect_fault();
    for (const Mirror& mirror : mirrors_)
      if (mirror.group().written)
        mirror.download();
  }

  Device& device_;
  BoundKernel& kernel_;
  const abi::Plan& plan_;
  const abi::CallSite& site_;
  abi::Domain domain_;
  Residency& residency_ = immortal<Residency>();

  // The usual launch makes no call to the heap.
  std::array<std::byte, 4096> scratch_; // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::pmr::monotonic_buffer_resource memory_{scratch_.data(), scratch_.size(), std::pmr::new_delete_resource()};
  Reach reach_;
  std::pmr::vector<Mirror> mirrors_{&memory_};
  std::pmr::vector<Resident*> written_residents_{&memory_};
  Allocation partials_;
  std::uint64_t stack_limit_ = 0;
};

} // namespace

void launch(const abi::Site& site, Device& device, const abi::Domain& domain, const void* root) {
  const Program& program = immortal<Programs>().of(*site.module);
  const auto lock = device.acquire();
  device.collect_fault();
  BoundKernel& kernel = device.bind(program, site.index);
  if (check_shape(domain, *kernel.plan, *kernel.site))
    Launch(device, kernel, domain, *site.module, root).run(program);
}

} // namespace ferry::runtime
