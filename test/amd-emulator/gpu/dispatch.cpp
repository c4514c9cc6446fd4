#include "gpu/dispatch.hpp"

#include "gpu/violation.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <random>

namespace emulator {
namespace {

using namespace llvm::amdhsa;

constexpr u64 resident_blocks = 4;
constexpr u32 max_lds_size = 64 << 10, max_scratch_size = (128 << 10) - 16;
constexpr int garbage = 0xA5;

/// The room in which one block after another runs. Each finds what the one before has left, as on a GPU.
struct BlockSlot {
  std::array<u32, 3> position{};
  std::vector<std::byte> lds, scratch;
  std::vector<std::unique_ptr<Wave>> waves;
};

class Dispatch {
public:
  explicit Dispatch(const Launch& launch) : launch_(launch), descriptor_(*launch.kernel.kernel), random_(launch.seed) {
    check_launch();
    for (std::size_t axis = 0; axis < 3; ++axis) {
      blocks_[axis] = launch.grid[axis] / launch.block[axis];
      block_count_ *= blocks_[axis];
    }
    // The first vector register holds a thread's place in its block, in ten bits for each axis.
    const auto [x, y, z] = launch.block;
    places_.resize((threads_ + lane_count - 1) / lane_count);
    for (u32 thread = 0; thread < threads_; ++thread)
      places_[thread / lane_count][thread % lane_count] =
          (thread % x) | (thread / x % y << 10) | (thread / x / y << 20);
  }

  void run() {
    while (slots_.size() < std::min(block_count_, resident_blocks))
      start_block(add_slot());
    while (!ready_.empty()) {
      const u32 choice = random_();
      std::swap(ready_[(choice >> 4) % ready_.size()], ready_.back());
      const auto [wave, slot] = ready_.back();
      // Short turns show races, and long ones let a wave get far ahead.
      run_turn(*wave, *slot, 1U << (choice % 9));
      if (wave->state != Wave::State::ready) {
        ready_.pop_back();
        advance(*slot);
      }
    }
  }

private:
  void check_launch() const {
    const std::string& name = launch_.kernel.name;
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (launch_.grid[axis] == 0 || threads_ == 0 || threads_ > 1024 || launch_.grid[axis] % launch_.block[axis] != 0)
        stop(name, " is launched with an empty grid, a partial block, or a block of more than 1024 threads");
    if (launch_.lds_size > max_lds_size || launch_.scratch_size > max_scratch_size)
      stop(name, " is launched with more LDS or scratch than a GPU has");
    if (launch_.lds_size < descriptor_.group_segment_fixed_size ||
        launch_.scratch_size < descriptor_.private_segment_fixed_size)
      stop(name, " is launched with less LDS or scratch than it needs");
    const u32 mode = descriptor_.compute_pgm_rsrc1;
    if (AMDHSA_BITS_GET(mode, COMPUTE_PGM_RSRC1_FLOAT_DENORM_MODE_32) != FLOAT_DENORM_MODE_FLUSH_NONE ||
        AMDHSA_BITS_GET(mode, COMPUTE_PGM_RSRC1_FLOAT_DENORM_MODE_16_64) != FLOAT_DENORM_MODE_FLUSH_NONE ||
        descriptor_.kernarg_preload != 0)
      stop(name, " flushes subnormal numbers or preloads its arguments, and the emulator does neither");
  }

  BlockSlot& add_slot() {
    BlockSlot& slot = slots_.emplace_back();
    const std::size_t scratch_size = std::size_t{launch_.scratch_size} * lane_count;
    slot.lds.assign(launch_.lds_size, std::byte{garbage});
    slot.scratch.assign(scratch_size * places_.size(), std::byte{garbage});
    const u32 granules =
        AMDHSA_BITS_GET(descriptor_.compute_pgm_rsrc1, COMPUTE_PGM_RSRC1_GRANULATED_WORKITEM_VGPR_COUNT);
    for (std::size_t k = 0; k < places_.size(); ++k) {
      Wave& wave = *slot.waves.emplace_back(std::make_unique_for_overwrite<Wave>());
      std::memset(wave.scalars.data(), garbage, sizeof wave.scalars);
      std::memset(static_cast<void*>(wave.vectors.data()), garbage, sizeof(Lanes) * 8 * (granules + 1));
      wave.threads = all_lanes >> (lane_count - std::min<u64>(threads_ - (k * lane_count), lane_count));
      wave.is_gfx90a = launch_.code.is_for_gfx90a();
      wave.memory = &memory_;
      wave.lds = slot.lds;
      wave.scratch = std::span(slot.scratch).subspan(k * scratch_size, scratch_size);
    }
    return slot;
  }

  /// Fills the first scalar registers with what the kernel's descriptor asks for.
  void pass_registers(Wave& wave, const BlockSlot& slot) const {
    unsigned next = 0;
    const auto pass = [&](bool is_wanted, unsigned count, u64 value) {
      for (unsigned word = 0; is_wanted && word < count; ++word, value >>= 32)
        wave.scalars.at(next++) = static_cast<u32>(value);
    };
    // Each wave's scratch is apart here, so all that says where it starts is zero.
    const u32 wanted = descriptor_.kernel_code_properties;
    pass(wanted & KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER, 4, 0);
    pass(wanted & KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_PTR, 2, launch_.packet_address);
    pass(wanted & KERNEL_CODE_PROPERTY_ENABLE_SGPR_QUEUE_PTR, 2, 0);
    pass(wanted & KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR, 2, launch_.arguments_address);
    pass(wanted & KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_ID, 2, 0);
    pass(wanted & KERNEL_CODE_PROPERTY_ENABLE_SGPR_FLAT_SCRATCH_INIT, 2, 0);
    pass(wanted & KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_SIZE, 1, launch_.scratch_size);
    const u32 system = descriptor_.compute_pgm_rsrc2;
    next = AMDHSA_BITS_GET(system, COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT);
    pass(system & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X, 1, slot.position[0]);
    pass(system & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Y, 1, slot.position[1]);
    pass(system & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Z, 1, slot.position[2]);
    pass((system & COMPUTE_PGM_RSRC2_ENABLE_PRIVATE_SEGMENT) && wave.is_gfx90a, 1, 0);
  }

  void start_block(BlockSlot& slot) {
    const u64 number = next_block_++;
    slot.position = {static_cast<u32>(number % blocks_[0]), static_cast<u32>(number / blocks_[0] % blocks_[1]),
                     static_cast<u32>(number / blocks_[0] / blocks_[1])};
    for (std::size_t k = 0; k < places_.size(); ++k) {
      Wave& wave = *slot.waves[k];
      pass_registers(wave, slot);
      wave.set_pair(reg::exec, wave.threads);
      wave.vector(reg::first_vector) = places_[k];
      wave.pc = launch_.kernel.address + descriptor_.kernel_code_entry_byte_offset;
      wave.waits.clear();
      resume(wave, slot);
    }
  }

  void resume(Wave& wave, BlockSlot& slot) {
    wave.state = Wave::State::ready;
    ready_.emplace_back(&wave, &slot);
  }

  /// Once no wave of a block can run, lifts its barrier or starts the next block. A barrier awaits no ended wave.
  void advance(BlockSlot& slot) {
    if (std::ranges::any_of(slot.waves, [](const auto& wave) { return wave->state == Wave::State::ready; }))
      return;
    const std::size_t before = ready_.size();
    for (const std::unique_ptr<Wave>& wave : slot.waves)
      if (wave->state == Wave::State::at_barrier)
        resume(*wave, slot);
    if (ready_.size() == before && next_block_ < block_count_)
      start_block(slot);
  }

  void run_turn(Wave& wave, const BlockSlot& slot, unsigned length) const {
    u64 address = 0;
    const Instruction* instruction = nullptr;
    try {
      for (; length != 0 && wave.state == Wave::State::ready; --length) {
        address = wave.pc;
        instruction = nullptr;
        instruction = &launch_.code.instruction_at(address);
        wave.waits.require_ready(instruction->used);
        wave.pc += instruction->size;
        instruction->run(wave);
      }
    } catch (const std::exception& violation) {
      stop(violation.what(), "\n  at 0x", std::hex, launch_.code.address_in_file(address), std::dec,
           instruction != nullptr ? ": " + instruction->text : "", "\n  in ", launch_.kernel.name, ", block (",
           slot.position[0], ", ", slot.position[1], ", ", slot.position[2], ")");
    }
  }

  const Launch& launch_;
  const kernel_descriptor_t& descriptor_;
  u64 threads_ = u64{launch_.block[0]} * launch_.block[1] * launch_.block[2];
  std::array<u64, 3> blocks_{};
  u64 block_count_ = 1, next_block_ = 0;
  std::vector<Lanes> places_; ///< For each wave of a block.
  std::minstd_rand random_;
  AllocationCache memory_;
  std::deque<BlockSlot> slots_;
  std::vector<std::pair<Wave*, BlockSlot*>> ready_;
};

} // namespace

void dispatch(const Launch& launch) { Dispatch(launch).run(); }

} // namespace emulator
