#include "memory/fence.hpp"

#include "core/failure.hpp"
#include "host/pages.hpp"
#include "memory/protected_pages.hpp"

#include <cstring>
#include <utility>

namespace ferry::runtime {
namespace {

/// An edge is longer than this only if the system has refused to protect the array's pages.
constexpr std::size_t longest_edge = 2 * page_size;

/// Returns eight bytes of poison, as numbers of that size. Each is a signalling NaN, so that arithmetic on it changes
/// it. Each has a payload of its own, so that copying one over another shows too. Read as integers, they are far beyond
/// any array's size.
std::uint64_t poison_at(std::uintptr_t address, std::size_t number_size) {
  std::uint64_t noise = (address / 8) * 0x9e37'79b9'7f4a'7c15;
  noise ^= noise >> 29;
  switch (number_size) {
  case 1:
    return noise;
  case 2:
    return 0x7fa0'7fa0'7fa0'7fa0 | (noise & 0x001f'001f'001f'001f);
  case 4:
    return 0x7fa0'0000'7fa0'0000 | (noise & 0x001f'ffff'001f'ffff);
  default:
    return 0x7ff4'0000'7fa0'0000 | (noise & 0x0003'ffff'001f'ffff);
  }
}

void poison(HostRange edge, std::size_t number_size) {
  for (std::uintptr_t at = edge.begin & -8; at < edge.end; at += 8) {
    const std::uint64_t word = poison_at(at, number_size);
    if (const HostRange part = edge.within({.begin = at, .end = at + 8}); part.size() == 8)
      std::memcpy(part.data(), &word, 8);
    else
      std::memcpy(part.data(), reinterpret_cast<const std::byte*>(&word) + (part.begin - at), part.size());
  }
}

std::byte* bytes_of(HostRange range) { return static_cast<std::byte*>(range.data()); }

} // namespace

void Fence::raise() {
  pages_.clear();
  edges_.clear();
  pages_.reserve(pieces_.size()); // Each is the owner of its pages, so it must not move.
  for (const Atlas::Piece& piece : pieces_) {
    const HostRange host = piece.host.without_last(tail_padding_);
    const HostRange pages = pages_.emplace_back(whole_pages(host));
    const Protection outcome =
        pages.size() != 0 ? protect_pages(&pages_.back(), pages, host, complain_()) : Protection::refused;
    if (outcome == Protection::granted)
      edges_.insert(edges_.end(), {{.begin = host.begin, .end = pages.begin}, {.begin = pages.end, .end = host.end}});
    else
      pages_.pop_back();
    if (outcome == Protection::refused)
      edges_.push_back(host);
  }
  expected_ = read_edges();
  access_ = edges_.empty() ? HostAccess::write : HostAccess::read;
}

std::vector<std::byte> Fence::read_edges() const {
  std::vector<std::byte> all;
  for (const HostRange edge : edges_)
    all.insert(all.end(), bytes_of(edge), bytes_of(edge) + edge.size());
  return all;
}

void Fence::allow(HostAccess access) {
  if (access_ == HostAccess::write && access != HostAccess::write)
    raise();
  if (access_ == HostAccess::write || access_ == access)
    return;
  if (access == HostAccess::none) {
    for (const HostRange edge : edges_)
      poison(edge, number_size_);
    unpoisoned_ = std::exchange(expected_, read_edges());
  } else if (access_ == HostAccess::none) {
    expected_ = std::move(unpoisoned_);
    for (const std::byte* next = expected_.data(); const HostRange edge : edges_)
      std::copy_n(std::exchange(next, next + edge.size()), edge.size(), bytes_of(edge));
  }
  access_ = access;
  for (const HostRange& pages : pages_)
    access == HostAccess::write ? release_pages(&pages) : let_pages_be_read(pages, access == HostAccess::read);
}

void Fence::refill(const std::function<void()>& fill) {
  std::vector<std::pair<std::byte*, std::byte>> strays;
  const std::byte* expected = expected_.data();
  if (access_ == HostAccess::none && is_breached(true))
    for (const HostRange edge : edges_)
      for (std::uintptr_t at = edge.begin; at != edge.end;) {
        const HostRange number{.begin = at, .end = std::min(edge.end, at + number_size_)};
        for (std::size_t k = 0; k < number.size() && std::memcmp(number.data(), expected, number.size()) != 0; ++k)
          strays.emplace_back(bytes_of(number) + k, bytes_of(number)[k]);
        at += number.size();
        expected += number.size();
      }
  const HostAccess before = access_;
  allow(HostAccess::write);
  if (std::optional<Failure> failure = try_to(fill)) {
    allow(before);
    throw std::move(*failure);
  }
  for (const auto& [place, byte] : strays)
    *place = byte;
}

bool Fence::is_breached(bool thoroughly) const {
  if (access_ == HostAccess::write)
    return false;
  constexpr std::size_t few_edges = 4;
  const std::byte* expected = expected_.data();
  for (const HostRange edge :
       std::span(edges_).first(thoroughly ? edges_.size() : std::min(edges_.size(), few_edges))) {
    const std::size_t size = thoroughly ? edge.size() : std::min(edge.size(), longest_edge);
    if (size != 0 && std::memcmp(edge.data(), expected, size) != 0)
      return true;
    expected += edge.size();
  }
  return false;
}

} // namespace ferry::runtime
