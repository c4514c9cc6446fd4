#include "devices/cuda_copier.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ferry::runtime {
namespace {

constexpr std::size_t least_piece = std::size_t{128} << 10, largest_piece = std::size_t{2} << 20;
// Below these, waking threads costs more than it saves.
constexpr std::size_t least_spread_upload = std::size_t{6} << 20, least_spread_download = std::size_t{2} << 20;
constexpr std::size_t least_upload_share = std::size_t{1} << 20, least_download_share = std::size_t{512} << 10;
constexpr std::size_t least_uncached = std::size_t{6} << 20;
constexpr std::size_t least_buffered_download = std::size_t{16} << 10;
constexpr unsigned most_lanes = 12; // So at most 48 MiB are pinned for a GPU.

/// Copies with non-temporal stores. An ordinary store would first read the cache line that it is about to replace.
void copy_past_caches(std::byte* to, const std::byte* from, std::size_t bytes) {
#if __has_builtin(__builtin_nontemporal_store)
  using Chunk [[gnu::vector_size(16)]] = std::uint64_t;
  constexpr std::size_t line = 64;
  std::size_t done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, done);
  for (; done + sizeof(Chunk) <= bytes; done += sizeof(Chunk)) {
    Chunk chunk;
    std::memcpy(&chunk, from + done, sizeof chunk);
    __builtin_nontemporal_store(chunk, reinterpret_cast<Chunk*>(to + done));
  }
  __builtin_ia32_sfence();
#else
  const std::size_t done = 0;
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

} // namespace

/// Hands out the parts of one copy to the lanes that ask.
class CudaCopier::Pieces {
public:
  struct Piece {
    std::size_t offset, bytes;
  };

  /// A single lane needs several pieces, to overlap its work with the device's. Several lanes overlap already, and more
  /// pieces would only make them queue for the driver.
  Pieces(std::size_t total, std::size_t lanes)
      : total_(total), length_(std::clamp((((total - 1) / (lanes == 1 ? 4 : lanes) / least_piece) + 1) * least_piece,
                                          least_piece, largest_piece)) {}

  /// Returns an empty piece once all are taken.
  Piece take() {
    const std::size_t offset = std::min(next_.fetch_add(length_), total_);
    return {.offset = offset, .bytes = std::min(length_, total_ - offset)};
  }

private:
  std::size_t total_, length_;
  std::atomic<std::size_t> next_ = 0;
};

bool CudaCopier::add_lane() {
  void* memory = nullptr;
  if (driver_.allocate_pinned(&memory, 2 * largest_piece, 0) != 0)
    return false;
  Lane lane = {
      {{.memory = static_cast<std::byte*>(memory)}, {.memory = static_cast<std::byte*>(memory) + largest_piece}}};
  for (Buffer& buffer : lane)
    driver_.check(driver_.create_event(&buffer.idle, CudaDriver::untimed), "create an event");
  lanes_.push_back(lane);
  return true;
}

bool CudaCopier::spread(const void* host, std::size_t bytes, std::size_t shares,
                        const std::function<void(Lane&, Pieces&)>& work) {
  if (driver_.kind_of(host) != CudaDriver::Memory::pageable)
    return false;
  static const unsigned threads_wanted = std::min(usable_cores(), most_lanes);
  const std::size_t wanted = std::min<std::size_t>(threads_wanted, shares);
  while (lanes_.size() < wanted && add_lane()) {
  }
  const std::size_t count = std::min(wanted, lanes_.size());
  if (count == 0)
    return false;

  Pieces pieces(bytes, count);
  if (count == 1) {
    work(lanes_.front(), pieces);
    return true;
  }
  if (!threads_)
    threads_.emplace(threads_wanted);
  std::array<std::optional<Failure>, most_lanes> failures;
  threads_->run(static_cast<std::uint32_t>(count), [&](std::uint32_t lane) {
    failures.at(lane) = try_to([&] {
      const ContextGuard guard(driver_, context_);
      work(lanes_[lane], pieces);
    });
  });
  for (std::optional<Failure>& failure : failures)
    if (failure)
      throw std::move(*failure);
  return true;
}

void CudaCopier::upload_on(CudaDriver::Handle stream, std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr const char* attempt = "copy to the device";
  const auto send = [&](Lane& lane, Pieces& pieces) {
    for (Pieces::Piece piece = pieces.take(); piece.bytes != 0; piece = pieces.take()) {
      driver_.check(driver_.await_event(lane[0].idle), attempt);
      std::memcpy(lane[0].memory, from + piece.offset, piece.bytes);
      driver_.check(driver_.upload(to + piece.offset, lane[0].memory, piece.bytes, stream), attempt);
      driver_.check(driver_.record_event(lane[0].idle, stream), attempt);
      std::swap(lane[0], lane[1]);
    }
  };
  if (bytes >= least_spread_upload && spread(from, bytes, bytes / least_upload_share, std::cref(send)))
    return;
  driver_.check(driver_.upload(to, from, bytes, stream), attempt);
  // The driver has taken its own copy of pageable memory by now. Any other kind it reads in place, later.
  if (driver_.kind_of(from) != CudaDriver::Memory::pageable)
    driver_.check(driver_.synchronize(stream), attempt);
}

void CudaCopier::upload_ahead(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (side_stream_ == nullptr)
    driver_.check(driver_.create_stream(&side_stream_, CudaDriver::non_blocking), "create a stream");
  if (side_finished_ == nullptr)
    driver_.check(driver_.create_event(&side_finished_, CudaDriver::untimed), "create an event");
  try {
    upload_on(side_stream_, to, from, bytes);
    driver_.check(driver_.record_event(side_finished_, side_stream_), "copy to the device");
    driver_.check(driver_.queue_behind_event(stream_, side_finished_, 0), "copy to the device");
  } catch (...) {
    driver_.synchronize(side_stream_); // No piece may arrive once the memory has another use.
    throw;
  }
}

void CudaCopier::download(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr const char* attempt = "copy from the device";
  const auto receive = [&](Lane& lane, Pieces& pieces) {
    const auto request = [&](const Buffer& buffer) {
      const Pieces::Piece piece = pieces.take();
      if (piece.bytes != 0) {
        driver_.check(driver_.download(buffer.memory, from + piece.offset, piece.bytes, stream_), attempt);
        driver_.check(driver_.record_event(buffer.idle, stream_), attempt);
      }
      return piece;
    };
    for (Pieces::Piece piece = request(lane[0]); piece.bytes != 0; std::swap(lane[0], lane[1])) {
      const Pieces::Piece next = request(lane[1]);
      driver_.check(driver_.await_event(lane[0].idle), attempt);
      if (bytes >= least_uncached)
        copy_past_caches(to + piece.offset, lane[0].memory, piece.bytes);
      else
        std::memcpy(to + piece.offset, lane[0].memory, piece.bytes);
      piece = next;
    }
  };
  const std::size_t shares = bytes < least_spread_download ? 1 : bytes / least_download_share;
  if (bytes >= least_buffered_download && spread(to, bytes, shares, std::cref(receive)))
    return;
  driver_.check(driver_.download(to, from, bytes, stream_), attempt);
  driver_.check(driver_.synchronize(stream_), attempt);
}

} // namespace ferry::runtime
