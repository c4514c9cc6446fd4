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
  pages_ = whole_pages(host_);
  const Protection outcome = pages_.size() != 0 ? protect_pages(this, pages_, host_, complain_()) : Protection::refused;
  if (outcome == Protection::needless)
    return;
  if (outcome == Protection::refused)
    pages_ = {.begin = host_.end, .end = host_.end};
  expected_ = read_edges();
  access_ = HostAccess::read;
}

std::vector<std::byte> Fence::read_edges() const {
  const auto [first, last] = edges();
  std::vector<std::byte> both(first.size() + last.size());
  std::copy_n(bytes_of(last), last.size(), std::copy_n(bytes_of(first), first.size(), both.begin()));
  return both;
}

void Fence::allow(HostAccess access) {
  if (access_ == HostAccess::write && access != HostAccess::write)
    raise();
  if (access_ == HostAccess::write || access_ == access)
    return;
  const auto [first, last] = edges();
  if (access == HostAccess::none) {
    poison(first, number_size_);
    poison(last, number_size_);
    unpoisoned_ = std::exchange(expected_, read_edges());
  } else if (access_ == HostAccess::none) {
    expected_ = std::move(unpoisoned_);
    std::copy_n(expected_.data(), first.size(), bytes_of(first));
    std::copy_n(expected_.data() + first.size(), last.size(), bytes_of(last));
  }
  access_ = access;
  if (pages_.size() != 0 && access == HostAccess::write)
    release_pages(this);
  else if (pages_.size() != 0)
    let_pages_be_read(pages_, access == HostAccess::read);
}

void Fence::refill(const std::function<void()>& fill) {
  std::vector<std::pair<std::byte*, std::byte>> strays;
  const std::byte* expected = expected_.data();
  if (access_ == HostAccess::none && is_breached(true))
    for (const HostRange edge : edges())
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
  const auto differs = [&](HostRange edge, const std::byte* expected) {
    const std::size_t size = thoroughly ? edge.size() : std::min(edge.size(), longest_edge);
    return size != 0 && std::memcmp(edge.data(), expected, size) != 0;
  };
  const auto [first, last] = edges();
  return differs(first, expected_.data()) || differs(last, expected_.data() + first.size());
}

Fences::Fences(std::span<const Atlas::Piece> pieces, std::size_t tail_padding, std::size_t alignment,
               const std::function<std::string()>& complain) {
  const std::size_t count = std::min<std::size_t>(pieces.size(), 32);
  for (std::size_t k = 0; k < count; ++k)
    all_.emplace_back(
        pieces[k * (pieces.size() - 1) / std::max<std::size_t>(count - 1, 1)].host.without_last(tail_padding),
        alignment, complain);
}

void Fences::allow(HostAccess access) {
  for (Fence& fence : all_)
    fence.allow(access);
}

void Fences::refill_from(std::list<Fence>::iterator next, const std::function<void()>& fill) {
  next == all_.end() ? fill() : next->refill([&] { refill_from(std::next(next), fill); });
}

bool Fences::is_breached(bool thoroughly) const {
  return std::ranges::any_of(all_, [&](const Fence& fence) { return fence.is_breached(thoroughly); });
}

} // namespace ferry::runtime
