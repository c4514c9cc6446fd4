// What the backends that work through libomptarget alone have in common.
#pragma once

#include "core/failure.hpp"
#include "devices/omptarget.hpp"

#include <algorithm>

namespace ferry::runtime {

/// The base of the CPU's and AMD's devices: memory, copies and launches through libomptarget, all of them blocking.
class OmpBackend : public Backend {
public:
  using Backend::Backend;

  void* allocate(std::size_t bytes) override { return omp().allocate(number_, bytes); }
  void free(void* memory) override { omp().free(number_, memory); }
  void* allocate_shared(std::size_t bytes) override { return omp().allocate_pinned(number_, bytes); }
  void upload(void* to, const void* from, std::size_t bytes) override { omp().upload(number_, to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override { omp().download(number_, to, from, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override { omp().copy(number_, to, from, bytes); }
  void wait() override {}

  void launch(const KernelLaunch& request) override {
    omp().launch(number_, request.kernel, request.geometry, request.block);
  }

  /// An image must match the architecture exactly.
  [[nodiscard]] const Image* image_for(const Program& program) const override {
    const auto found = std::ranges::find(program.images, architecture(), &Image::arch);
    return found != program.images.end() ? &*found : nullptr;
  }

protected:
  static OmpTarget& omp() { return immortal<OmpTarget>(); }

  [[nodiscard]] int number() const { return number_; }
  void set_number(std::ptrdiff_t number) { number_ = static_cast<int>(number); }

  /// Has libomptarget load this device's images as they are embedded.
  void load_embedded_images(int number) const {
    omp().set_image_source(number, [this](const Program& program) {
      const Image* image = image_for(program);
      return image != nullptr ? std::string_view(image->bytes) : std::string_view();
    });
  }

private:
  int number_ = -1;
};

} // namespace ferry::runtime
