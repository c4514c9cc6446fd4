// Lets Ferry's own headers launch kernels on behalf of one call of the user's, to which all errors then point.
#pragma once

#include <ferry/buffer.hpp>
#include <ferry/detail/launch.hpp>
#include <ferry/detail/origin.hpp>
#include <ferry/device.hpp>

#include <optional>
#include <span>
#include <string>

namespace ferry::detail {

/// The request of the site that stands for a whole call. The plugin reports the `Culprit` if something is unfit.
template <Origin From, Unfit What = Unfit::nothing, class Culprit = void> struct Algorithm;

/// The tag of a launch for the call with the tag `Tag`. The kernel's first arguments come from the call's arguments at
/// the positions `Passed`, and get their spellings in messages.
template <class Tag, std::size_t... Passed> struct Step;

inline void clear_cell(std::size_t k, std::span<std::uint64_t> cells) { cells[k] = 0; }

template <class Tag, Origin From = Origin::algorithm, Devices On = Devices::all> class Caller {
public:
  explicit Caller(const std::optional<Device>& device) : device_(device) {}

  /// Returns null if the plugin has found that the call must run on the host.
  static const abi::Site* own_site() { return site<Algorithm<From>, Tag>(); }

  [[nodiscard]] bool is_on_gpu() const { return device().is_gpu(); }

  /// Returns a caller whose kernels are compiled for those devices alone. The device must be one of them.
  template <Devices Some> [[nodiscard]] auto only_on() const { return Caller<Tag, From, Some>(device_); }

  /// Returns what `on_gpu` or `otherwise` returns, whichever suits the device. Each takes a caller. Unless
  /// `HasGpuForm`, `otherwise` serves GPUs too.
  template <bool HasGpuForm = true> auto choose(const auto& on_gpu, const auto& otherwise) const {
    if constexpr (HasGpuForm)
      return is_on_gpu() ? on_gpu(only_on<Devices::gpus>()) : otherwise(only_on<Devices::cpu>());
    else
      return otherwise(*this);
  }

  /// A kernel does not depend on `Tag`, so calls with the same types share it. It takes the user's functions by
  /// references that are not const.
  template <auto Kernel, std::size_t... Passed, class... Arguments>
  void launch(auto indices, Arguments&&... arguments) const {
    detail::launch<Step<Tag, Passed...>>(device_ ? &device_->id() : nullptr, indices, Named<Kernel, From, On>{},
                                         std::forward<Arguments>(arguments)...);
  }

  /// The elements are unset.
  template <class T> [[nodiscard]] Buffer<T> scratch(std::size_t count) const {
    return Buffer<T>(device(), count, Unset{}, place());
  }

  [[nodiscard]] Buffer<std::uint64_t> zeros(std::size_t count) const {
    Buffer<std::uint64_t> cells = scratch<std::uint64_t>(count);
    only_on<Devices::all>().template launch<clear_cell>(count, cells);
    return cells;
  }

  static abi::Place place() {
    abi::Place found{};
    check(abi::ferry_v1_place_of(own_site(), &found));
    return found;
  }

  static void refuse(const std::string& why) {
    const abi::Place where = place();
    check(("ferry: " + std::string(where.file) + ":" + std::to_string(where.line) + ": " + why).c_str());
  }

private:
  [[nodiscard]] Device device() const { return device_ ? *device_ : Device::current(); }

  std::optional<Device> device_;
};

/// Returns how many pieces of that length it takes to cover `size` elements.
constexpr std::size_t pieces_of(std::size_t size, std::size_t length) { return (size + length - 1) / length; }

/// Returns a position that is below `size` anyway, in such a way that the proof sees as much, and need not look into
/// how it came about. A kernel whose checks all pass is not waited for.
template <class Size> Size within(Size position, Size size) {
  return static_cast<Size>(std::min<std::uint64_t>(undescribed(position), size - 1));
}

/// Cuts a range that is not empty into consecutive *shares*, each of which one thread goes through.
class Shares {
public:
  Shares(std::size_t size, bool is_on_gpu, std::size_t shortest = 2048)
      : size_(size), length_(std::max(pieces_of(size, is_on_gpu ? 512 : 64), shortest)) {}

  [[nodiscard]] std::size_t count() const { return pieces_of(size_, length_); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t begin(std::size_t share) const { return share * length_; }
  [[nodiscard]] std::size_t end(std::size_t share) const { return std::min((share + 1) * length_, size_); }

private:
  std::size_t size_, length_;
};

} // namespace ferry::detail
