#include "devices/copies.hpp"

#include "devices/thread_pool.hpp"

#include <cassert>

namespace ferry::runtime {

void Copies::upload(std::byte* to, HostRange from, Label label, bool is_idle) {
  Backend& backend = queue_.drain();
  const Clock::time_point start = timeline_.now();
  if (is_idle)
    backend.upload_ahead(to, from.data(), from.size());
  else
    backend.upload(to, from.data(), from.size());
  record(Direction::to_device, from.size(), label, start);
}

void Copies::download(HostRange to, const std::byte* from, Label label) {
  faults_.depend_on(HostRange::at(from, to.size()));
  if (timeline_.unrecorded() != 0)
    queue_.wait(); // Otherwise the timeline would count the wait for those kernels as a part of the copy.
  const Clock::time_point start = timeline_.now();
  queue_.finish_with([&](Backend& backend) { backend.download(to.data(), from, to.size()); });
  record(Direction::to_host, to.size(), label, start);
}

constexpr std::size_t longest_buffer = std::size_t{16} << 20;

namespace {

/// Calls `work` for the parts of a buffer, on all cores if it is large.
void in_stretches(std::span<std::byte> buffer, std::size_t offset, const Copies::Stretch& work) {
  constexpr std::size_t stretch = std::size_t{128} << 10;
  if (buffer.size() <= 8 * stretch)
    return work(buffer, offset);
  const auto one = [&](std::uint32_t number) {
    const std::size_t first = number * stretch;
    work(buffer.subspan(first, std::min(stretch, buffer.size() - first)), offset + first);
  };
  immortal<ThreadPool>().run(static_cast<std::uint32_t>((buffer.size() + stretch - 1) / stretch), std::cref(one));
}

} // namespace

void Copies::upload_made(std::byte* to, std::size_t bytes, Label label, const Stretch& make) {
  Backend& backend = queue_.drain();
  const Clock::time_point start = timeline_.now();
  buffer_.resize(std::clamp(bytes, buffer_.size(), longest_buffer));
  for (std::size_t done = 0; done < bytes; done += buffer_.size()) {
    const std::span part = std::span(buffer_).first(std::min(buffer_.size(), bytes - done));
    in_stretches(part, done, make);
    backend.upload(to + done, part.data(), part.size());
  }
  record(Direction::to_device, bytes, label, start);
}

void Copies::download_taken(const std::byte* from, std::size_t bytes, Label label, const Stretch& take) {
  faults_.depend_on(HostRange::at(from, bytes));
  if (timeline_.unrecorded() != 0)
    queue_.wait();
  const Clock::time_point start = timeline_.now();
  buffer_.resize(std::clamp(bytes, buffer_.size(), longest_buffer));
  for (std::size_t done = 0; done < bytes; done += buffer_.size()) {
    const std::span part = std::span(buffer_).first(std::min(buffer_.size(), bytes - done));
    queue_.finish_with([&](Backend& backend) { backend.download(part.data(), from + done, part.size()); });
    in_stretches(part, done, take);
  }
  record(Direction::to_host, bytes, label, start);
}

void Copies::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  assert(!HostRange::at(to, bytes).overlaps(HostRange::at(from, bytes)) && "backends copy only disjoint ranges");
  faults_.depend_on(HostRange::at(from, bytes));
  queue_.copy(to, from, bytes);
  faults_.note_copy_to(HostRange::at(to, bytes));
}

void Copies::start_upload(std::byte* to, HostRange from, Label label, std::atomic<bool>& done) {
  queue_.post([this, to, from, label, &done](Backend& backend) {
    const Clock::time_point start = timeline_.now();
    try {
      backend.upload(to, from.data(), from.size());
    } catch (const Failure&) {
      return; // Whoever needs the data tries again, and has a caller to tell.
    }
    timeline_.record_copy(Direction::to_device, from.size(), label, start);
    done = true;
  });
  count_copy(device_, Direction::to_device, from.size(), label);
}

void Copies::record(Direction direction, std::size_t bytes, Label label, Clock::time_point start) const {
  count_copy(device_, direction, bytes, label);
  timeline_.record_copy(direction, bytes, label, start);
}

} // namespace ferry::runtime
