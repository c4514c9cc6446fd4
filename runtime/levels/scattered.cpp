#include "levels/scattered.hpp"

#include "memory/holdings.hpp"

namespace ferry::runtime {

void Structure::leave_shelf() {
  watches.clear();
  for (Homes& own : homes)
    own = {};
}

bool Structure::is_still_staged() const {
  return !stagings.empty() && std::ranges::all_of(stagings, [](const auto& known) {
    return immortal<Holdings>().serial_around(known.second) == known.first;
  });
}

bool Structure::find_stagings() {
  const auto is_held = [](const Homes& own) {
    return std::ranges::all_of(own.all(), [](const Home& home) { return !home.pack && home.version != 0; });
  };
  if (immortal<Holdings>().is_empty() || !std::ranges::all_of(watches, &Watch::is_intact) ||
      !std::ranges::all_of(homes, is_held))
    return false;
  if (is_still_staged())
    return true;
  stagings.clear();
  for (const Holder& holder : scan.holders)
    for (const HostRange range : holder.ranges)
      if (stagings.try_emplace(immortal<Holdings>().serial_around(range), range).first->first == 0) {
        stagings.clear();
        return false;
      }
  return !stagings.empty();
}

void Scattered::for_each_obstacle(auto& self, const auto& visit) {
  for (const std::shared_ptr<Pack>& pack : self.packs)
    visit(*pack);
  for (const std::shared_ptr<Structure>& structure : self.structures)
    std::ranges::for_each(structure->watches, visit);
}

bool Scattered::obstructs(HostRange host, abi::Touch how) const {
  bool is_met = false;
  for_each_obstacle(*this, [&](const auto& some) { is_met = is_met || some.atlas().meets(host, some.obstacles(how)); });
  return is_met;
}

HostRange Scattered::gap_around(HostRange host, abi::Touch how) const {
  HostRange gap = all_memory;
  for_each_obstacle(*this,
                    [&](const auto& some) { gap = gap.within(some.atlas().gap_around(host, some.obstacles(how))); });
  return gap;
}

void Scattered::vacate(HostRange host, abi::Touch how, bool exactly) {
  for_each_obstacle(*this, [&](auto& some) { some.vacate(host, how, exactly); });
  if (how != abi::Touch::dispose)
    return;
  drop_empty_packs();
  structures.remove_if([](const std::shared_ptr<Structure>& structure) {
    const auto roots = std::span(structure->watches).subspan(structure->scan.tables.size());
    const bool is_gone = std::ranges::any_of(roots, &Watch::is_lost);
    if (is_gone)
      structure->leave_shelf();
    return is_gone;
  });
}

bool Scattered::evict(HostRange host) {
  bool has_evicted = false;
  for (const std::shared_ptr<Pack>& pack : packs) {
    const std::uint64_t version = pack->version();
    pack->evict(host);
    has_evicted |= pack->version() != version;
  }
  return has_evicted;
}

bool Scattered::blame_neighbours(HostRange host, abi::Touch how) {
  nuisances_.clear();
  for_each_obstacle(*this, [&](auto& some) {
    const RangeSet* among = some.obstacles(how);
    if (among != nullptr && !among->is_empty() && some.atlas().hull().overlaps(host) &&
        some.friction.is_worse_than_copying(some.atlas().live_bytes()))
      nuisances_.push_back(&some);
  });
  return !nuisances_.empty();
}

void Scattered::remove_nuisances(abi::Touch how) {
  for_each_obstacle(*this, [&](auto& some) {
    if (std::ranges::count(nuisances_, static_cast<const void*>(&some)) != 0)
      some.vacate(all_memory, how == abi::Touch::read ? how : abi::Touch::write, true);
  });
}

std::pair<Pack*, const Atlas::Piece*> Scattered::pack_around(HostRange host, std::uint64_t alignment) const {
  for (const std::shared_ptr<Pack>& pack : packs)
    if (const Atlas::Piece* piece = pack->atlas().around(host);
        piece != nullptr &&
        (reinterpret_cast<std::uintptr_t>(pack->data()) + piece->offset - piece->host.begin) % alignment == 0)
      return {pack.get(), piece};
  return {};
}

void Scattered::drop_empty_packs() {
  std::erase_if(packs, [](const std::shared_ptr<Pack>& pack) {
    if (pack->is_empty())
      pack->clear();
    return pack->is_empty();
  });
}

void Scattered::clear() {
  parked.remove_if([](const std::shared_ptr<Structure>& structure) { return !structure->is_still_staged(); });
  for (const std::shared_ptr<Structure>& structure : std::exchange(structures, {}))
    if (structure->find_stagings())
      parked.push_back(structure);
    else
      structure->leave_shelf();
  for (const std::shared_ptr<Pack>& pack : std::exchange(packs, {}))
    pack->clear();
}

void Scattered::adopt(const std::shared_ptr<Structure>& fresh, const std::shared_ptr<Structure>& older) {
  if (older && !older->watches.empty() && older->scan.roots == fresh->scan.roots) {
    fresh->homes = std::exchange(older->homes, std::vector<Homes>(older->homes.size()));
    for (std::size_t level = 0; level < fresh->homes.size(); ++level)
      fresh->homes[level].replace_table(std::move(older->scan.tables[level].rows), fresh->scan.tables[level]);
  }
  constexpr std::size_t most = 1024;
  std::size_t kept = 0;
  structures.remove_if([&](const std::shared_ptr<Structure>& structure) {
    const bool is_needless = structure == older || (!older && structure->is_lost()) || ++kept >= most;
    if (is_needless)
      structure->leave_shelf();
    return is_needless;
  });
  for (const Holder& holder : fresh->scan.holders)
    fresh->watches.emplace_back(holder.ranges);
  structures.push_front(fresh);
}

} // namespace ferry::runtime
