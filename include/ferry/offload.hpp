// `offload`, which launches a kernel on a device.
//
// Callers never name the template parameter `Tag`. Its default is a new type at each call, which lets the plugin tell
// the calls apart.
#pragma once

#include <ferry/detail/launch.hpp>
#include <ferry/device.hpp>
#include <ferry/preload.hpp>
#include <ferry/shape.hpp>

#include <utility>

namespace ferry {

/// Runs `Kernel(index..., arguments...)` once for each index of `shape`: a count, a `Range` or a `Shape`.
template <auto Kernel, detail::IndexSpace Space, class... Arguments, class Tag = detail::Unique<decltype([] {})>>
void offload(Space shape, Arguments&&... arguments) {
  detail::launch<Tag>(nullptr, shape, detail::Named<Kernel>{}, detail::unwrap(std::forward<Arguments>(arguments))...);
}

template <auto Kernel, detail::IndexSpace Space, class... Arguments, class Tag = detail::Unique<decltype([] {})>>
void offload(const Device& device, Space shape, Arguments&&... arguments) {
  detail::launch<Tag>(&device.id(), shape, detail::Named<Kernel>{},
                      detail::unwrap(std::forward<Arguments>(arguments))...);
}

/// Runs `callable(index..., arguments...)` once for each index of `shape`.
template <detail::IndexSpace Space, class Callable, class... Arguments, class Tag = detail::Unique<decltype([] {})>>
void offload(Space shape, Callable&& callable, Arguments&&... arguments) {
  detail::launch<Tag>(nullptr, shape, callable, detail::unwrap(std::forward<Arguments>(arguments))...);
}

template <detail::IndexSpace Space, class Callable, class... Arguments, class Tag = detail::Unique<decltype([] {})>>
void offload(const Device& device, Space shape, Callable&& callable, Arguments&&... arguments) {
  detail::launch<Tag>(&device.id(), shape, callable, detail::unwrap(std::forward<Arguments>(arguments))...);
}

} // namespace ferry
