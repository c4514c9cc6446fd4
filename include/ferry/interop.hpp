// Working with libraries that take or own device memory, such as cuBLAS.
#pragma once

#include <ferry/buffer.hpp>
#include <ferry/detail/signature.hpp>
#include <ferry/preload.hpp>

#include <array>
#include <exception>
#include <span>

namespace ferry {

/// Tells a library where to queue its work, so that the work stays in order with Ferry's kernels and copies.
class Stream {
public:
  Stream(Device device, void* native) : device_(device), native_(native) {}

  [[nodiscard]] Device device() const { return device_; }
  /// Returns the vendor's stream, as in `native<cudaStream_t>()`. It is null under `FERRY_LAUNCH=blocking`, where Ferry
  /// waits for the whole GPU afterwards. It is also null on devices other than NVIDIA's, where the work must be
  /// finished when the callable returns.
  template <class Handle = void*> [[nodiscard]] Handle native() const { return static_cast<Handle>(native_); }

private:
  Device device_;
  void* native_;
};

/// While it lives, the calling thread's work on an NVIDIA GPU is in the order of one of the program's own CUDA streams,
/// and can be captured from that into a graph. Any device that it names is the thread's current one meanwhile.
class [[nodiscard]] StreamScope {
public:
  explicit StreamScope(void* native) { detail::check(abi::ferry_v1_begin_scope(nullptr, native, &scope_)); }
  StreamScope(const Device& device, void* native) {
    detail::check(abi::ferry_v1_begin_scope(&device.id(), native, &scope_));
  }
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;

  ~StreamScope() noexcept(false) {
    if (const abi::Failure failure = abi::ferry_v1_end_scope(scope_);
        failure != nullptr && std::uncaught_exceptions() == 0)
      detail::check(failure);
  }

private:
  abi::Scope* scope_ = nullptr;
};

namespace detail {

template <class T> abi::Staging* begin_loan(const abi::DeviceId* device, T* data, std::size_t size, abi::Place place) {
  const abi::Array array{
      .data = data, .bytes = bytes_of<T>(size), .alignment = alignof(T), .written = !std::is_const_v<T>};
  abi::Staging* staging = nullptr;
  check(abi::ferry_v1_lend(device, &array, place, &staging));
  return staging;
}

} // namespace detail

/// Lets kernels use device memory that a library has allocated, without a copy. A launch accepts the handle, or its
/// `get()`, as a span. Unless a `StreamScope` keeps the order, the call waits for the work that is queued on the
/// device, and releasing the handle waits for the kernels.
template <class T>
Preloaded<std::span<T>> lend(const Device& device, T* data, std::size_t size, abi::Place place = detail::here()) {
  return {std::span(data, size), detail::begin_loan(&device.id(), data, size, place)};
}

template <class T> Preloaded<std::span<T>> lend(T* data, std::size_t size, abi::Place place = detail::here()) {
  return {std::span(data, size), detail::begin_loan(nullptr, data, size, place)};
}

namespace detail {

/// Tells the plugin that a `site` is a call of `offload_args` with this many arguments.
template <std::size_t Arguments> struct LibraryCall {};

/// Keeps the arrays of an `offload_args` on the device while it lives. The constructor replaces each address in
/// `arrays` with the device's. The destructor brings the results back, unless the callable has thrown.
class CallScope {
public:
  CallScope(const abi::Site* site, const Device& device, std::span<abi::Array> arrays) {
    check(abi::ferry_v1_begin_call(site, &device.id(), arrays.data(), arrays.size(), &stream, &call_));
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  ~CallScope() noexcept(false) {
    const bool unwinding = std::uncaught_exceptions() > exceptions_;
    const abi::Failure failure = abi::ferry_v1_end_call(call_, unwinding);
    if (!unwinding)
      check(failure);
  }

  void* stream = nullptr;

private:
  abi::Call* call_ = nullptr;
  int exceptions_ = std::uncaught_exceptions();
};

template <class T> inline constexpr bool is_span = false;
template <class T, std::size_t Size> inline constexpr bool is_span<std::span<T, Size>> = true;

/// Converts an argument for a span parameter to a span of the host's elements. The argument for any other parameter is
/// passed on unchanged.
template <class Parameter, class Argument> decltype(auto) on_host(Argument&& argument) {
  using Bare = std::remove_cvref_t<Parameter>;
  if constexpr (!is_span<Bare>) {
    static_assert(!std::is_pointer_v<Bare> || !std::is_arithmetic_v<std::remove_pointer_t<Bare>> ||
                      std::is_same_v<Bare, const char*>,
                  "ferry: offload_args cannot move what a raw pointer points to: take a std::span");
    static_assert(
        !requires { typename Container<Bare>::Element; } || std::is_same_v<Bare, std::string_view>,
        "ferry: offload_args hands arrays over as spans: take a std::span");
    return std::forward<Argument>(argument);
  } else if constexpr (std::is_constructible_v<Bare, Argument&>) {
    return Bare(argument);
  } else {
    using Traits = Contiguous<std::remove_cvref_t<Argument>>;
    static_assert(
        requires { Bare(Traits::data(argument), Traits::size(argument)); },
        "ferry: this argument of offload_args is not an array of the span's element type, or it is const and the span "
        "is not");
    return Bare(Traits::data(argument), Traits::size(argument));
  }
}

/// Describes a span's elements to the runtime. Any other argument is described as an empty array.
template <class T> abi::Array describe(const T& passed) {
  if constexpr (is_span<T>)
    return {passed.data(), passed.size_bytes(), alignof(typename T::element_type),
            !std::is_const_v<typename T::element_type>};
  else
    return {nullptr, 0, 1, false};
}

/// Turns a span of the host's elements into a span of the device's copy, whose address is in `array`.
template <class T> decltype(auto) on_device(T&& passed, const abi::Array& array) {
  using Bare = std::remove_cvref_t<T>;
  if constexpr (is_span<Bare>)
    return Bare(static_cast<Bare::pointer>(const_cast<void*>(array.data)), passed.size());
  else
    return std::forward<T>(passed);
}

template <class Tag, std::size_t... Position, class... Passed>
auto call_with(std::index_sequence<Position...> /*positions*/, const Device& device, auto& callable,
               Passed&&... passed) {
  std::array<abi::Array, sizeof...(Passed)> arrays = {describe(passed)...};
  const CallScope scope(site<LibraryCall<sizeof...(Passed)>, Tag>(), device, arrays);
  return callable(Stream(device, scope.stream), on_device(std::forward<Passed>(passed), arrays[Position])...);
}

template <class Tag, class First, class... Parameters, class... Arguments>
auto call_library(List<First, Parameters...> /*parameters*/, const Device& device, auto& callable,
                  Arguments&&... arguments) {
  static_assert(std::is_convertible_v<Stream, First> && sizeof...(Parameters) == sizeof...(Arguments),
                "ferry: the callable of offload_args takes a ferry::Stream, and then one parameter for each argument");
  return call_with<Tag>(std::index_sequence_for<Arguments...>{}, device, callable,
                        on_host<Parameters>(std::forward<Arguments>(arguments))...);
}

/// Its return type is the type that an `auto` parameter gets. For an array, that is a span with the array's constness.
template <class Argument> auto generic_parameter(Argument& argument) {
  if constexpr (requires { std::span(argument); })
    return std::span<typename decltype(std::span(argument))::element_type>();
  else
    return argument;
}

/// Its return type is the `List` of the callable's parameter types.
template <class Callable, class... Arguments> auto call_parameters() {
  if constexpr (requires { parameters_of(&Callable::operator()); })
    return decltype(parameters_of(&Callable::operator())){};
  else if constexpr (requires(Callable function) { parameters_of(function); })
    return decltype(parameters_of(std::declval<Callable>())){};
  else
    return List<Stream, decltype(generic_parameter(unwrap(std::declval<Arguments&>())))...>{};
}

} // namespace detail

/// Calls `callable(stream, arguments...)` on the host, and returns its result. Each span parameter gets the device's
/// copy of its argument, which comes back afterwards unless the elements are const. Buffers and staged arrays are not
/// copied.
template <class Callable, class... Arguments, class Tag = detail::Unique<decltype([] {})>>
auto offload_args(const Device& device, Callable&& callable, Arguments&&... arguments) {
  return detail::call_library<Tag>(detail::call_parameters<std::decay_t<Callable>, Arguments...>(), device, callable,
                                   detail::unwrap(std::forward<Arguments>(arguments))...);
}

template <class Callable, class... Arguments, class Tag = detail::Unique<decltype([] {})>>
  requires(!std::is_same_v<std::remove_cvref_t<Callable>, Device>)
auto offload_args(Callable&& callable, Arguments&&... arguments) {
  return detail::call_library<Tag>(detail::call_parameters<std::decay_t<Callable>, Arguments...>(), Device::current(),
                                   callable, detail::unwrap(std::forward<Arguments>(arguments))...);
}

} // namespace ferry
