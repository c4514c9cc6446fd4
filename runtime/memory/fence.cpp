#include "memory/fence.hpp"

#include "host/pages.hpp"
#include "memory/protected_pages.hpp"

#include <cstring>
#include <utility>

namespace ferry::runtime {
namespace {

/// No edge of an array with protected pages is longer, nor any array that has no whole page.
constexpr std::size_t longest_edge = 2 * page_size;

/// 0x7ffa over and over: a NaN in every floating-point type, and an integer far beyond any array's size.
constexpr auto poison_pattern = [] {
  std::array<std::byte, longest_edge + 1> bytes{};
  for (std::size_t k = 0; k < bytes.size(); ++k)
    bytes.at(k) = k % 2 == 0 ? std::byte{0xfa} : std::byte{0x7f};
  return bytes;
}();

const std::byte* poison_for(std::uintptr_t address) { return &poison_pattern.at(address % 2); }

void for_each_piece(HostRange edge, const auto& visit) {
  for (; edge.size() != 0; edge.begin += std::min(edge.size(), longest_edge))
    visit(HostRange{.begin = edge.begin, .end = edge.begin + std::min(edge.size(), longest_edge)});
}

} // namespace

void Fence::raise() {
  pages_ = whole_pages(host_);
  const Protection outcome = pages_.size() != 0 ? protect_pages(this, pages_, host_, complain_()) : Protection::refused;
  if (outcome == Protection::needless)
    return;
  if (outcome == Protection::refused)
    pages_ = {.begin = host_.end, .end = host_.end};
  saved_.clear();
  for (const HostRange edge : edges())
    saved_.insert(saved_.end(), static_cast<std::byte*>(edge.data()),
                  static_cast<std::byte*>(edge.data()) + edge.size());
  access_ = HostAccess::read;
}

void Fence::allow(HostAccess access) {
  if (access_ == HostAccess::write && access != HostAccess::write)
    raise();
  if (access_ == HostAccess::write || access_ == access)
    return;
  const std::byte* saved = saved_.data();
  for (const HostRange edge : edges()) {
    if (access == HostAccess::none)
      for_each_piece(edge, [](HostRange piece) { std::memcpy(piece.data(), poison_for(piece.begin), piece.size()); });
    else if (access_ == HostAccess::none)
      std::copy_n(saved, edge.size(), static_cast<std::byte*>(edge.data()));
    saved += edge.size();
  }
  access_ = access;
  if (pages_.size() != 0 && access == HostAccess::write)
    release_pages(this);
  else if (pages_.size() != 0)
    let_pages_be_read(pages_, access == HostAccess::read);
}

void Fence::refill(const std::function<void()>& fill) {
  std::vector<std::pair<std::byte*, std::byte>> strays;
  if (access_ == HostAccess::none && is_breached(true))
    for (const HostRange edge : edges())
      for (std::uintptr_t at = edge.begin; at != edge.end; ++at)
        if (auto* byte = reinterpret_cast<std::byte*>(at); *byte != *poison_for(at))
          strays.emplace_back(byte, *byte);
  const HostAccess before = access_;
  allow(HostAccess::write);
  try {
    fill();
  } catch (...) {
    allow(before);
    throw;
  }
  for (const auto& [place, byte] : strays)
    *place = byte;
}

bool Fence::is_breached(bool thoroughly) const {
  if (access_ == HostAccess::write)
    return false;
  bool differs = false;
  const std::byte* saved = saved_.data();
  for (const HostRange edge : edges()) {
    const HostRange compared{.begin = edge.begin,
                             .end = thoroughly ? edge.end : std::min(edge.end, edge.begin + longest_edge)};
    for_each_piece(compared, [&](HostRange piece) {
      const std::byte* wanted =
          access_ == HostAccess::none ? poison_for(piece.begin) : saved + (piece.begin - edge.begin);
      differs |= std::memcmp(piece.data(), wanted, piece.size()) != 0;
    });
    saved += edge.size();
  }
  return differs;
}

} // namespace ferry::runtime
