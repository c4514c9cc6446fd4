// What the backends that work through libomptarget have in common.
#pragma once

#include "core/failure.hpp"
#include "devices/omptarget.hpp"

#include <algorithm>

namespace ferry::runtime {

/// The base of the CPU's and AMD's devices: copies through libomptarget, which block.
class OmpBackend : public Backend {
public:
  using Backend::Backend;

  void* allocate_shared(std::size_t bytes) override { return omp().allocate_pinned(number_, bytes); }
  void upload(void* to, const void* from, std::size_t bytes) override { omp().upload(number_, to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override { omp().download(number_, to, from, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override { omp().copy(number_, to, from, bytes); }
  void wait() override {}

  /// An image must match the architecture exactly.
  [[nodiscard]] const Image* image_for(const Program& program) const override {
    const auto found = std::ranges::find(program.images, architecture(), &Image::arch);
    return found != program.images.end() ? &*found : nullptr;
  }

protected:
  static OmpTarget& omp() { return immortal<OmpTarget>(); }

  [[nodiscard]] int number() const { return number_; }
  void set_number(int number) { number_ = number; }

  /// Has libomptarget load, as they are embedded, those images that this device accepts.
  void load_embedded_images(int number) {
    omp().set_image_source(number, [this](const Program& program) {
      // This must not fail, since another device may be the one that is loading the program.
      const Image* image = image_for(program);
      const bool is_accepted = image != nullptr && !try_to([&] { load_image(program); });
      return is_accepted ? OmpTarget::Elf{image->family, image->bytes} : OmpTarget::Elf();
    });
  }

private:
  int number_ = -1;
};

} // namespace ferry::runtime
