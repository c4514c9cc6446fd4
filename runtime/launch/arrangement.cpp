#include "launch/arrangement.hpp"

#include "launch/formulas.hpp"
#include "launch/shape.hpp"

#include <bit>

namespace ferry::runtime {
namespace {

/// Such a variant numbers its indices, and the rounds that it splits, in 32 bits.
constexpr std::uint64_t most_numbered = INT32_MAX;
constexpr std::uint64_t warp = 32;
constexpr std::uint64_t usual_block = 256;
constexpr std::uint64_t threads_per_processor = 2048;

constexpr std::uint64_t pieces(std::uint64_t whole, std::uint64_t piece) { return (whole + piece - 1) / piece; }
constexpr std::uint64_t power_within(std::uint64_t number) {
  return std::bit_floor(std::max<std::uint64_t>(number, 1));
}

Geometry in_a_row(std::uint64_t blocks, std::uint64_t threads) {
  return {.grid = {static_cast<std::uint32_t>(blocks), 1, 1}, .block = {static_cast<std::uint32_t>(threads), 1, 1}};
}

class Arranger {
public:
  Arranger(const abi::Variant& variant, const Circumstances& given, const std::function<std::uint32_t()>& max_threads)
      : variant_(variant), schedule_(variant.schedule), given_(given), max_threads_(max_threads),
        formulas_(schedule_, given.block), rounds_(std::min(formulas_[schedule_.rounds], std::uint64_t{1} << 40)),
        full_(given.processors * threads_per_processor) {}

  std::optional<Arrangement> run() {
    if (formulas_[schedule_.is_legal] == 0 || (formulas_[schedule_.pays] == 0 && given_.dice == nullptr) ||
        !find_domain() || !lay_out() || made_.layout.geometry.threads() > max_threads_())
      return std::nullopt;
    if (made_.splits > 1)
      made_.partial_bytes = indices_ * made_.splits * schedule_.partial_words * sizeof(std::uint32_t);
    return made_;
  }

private:
  bool find_domain() {
    const std::size_t own = given_.plan.indices.size();
    for (std::size_t place = 0; const std::uint32_t d : schedule_.order) {
      if (d < own && (given_.domain.block[d] != 0 || given_.domain.grid[d] != 0)) // The user has chosen the grid.
        return false;
      const std::uint64_t count =
          d < own ? given_.domain.end[d] - given_.domain.begin[d] : formulas_[schedule_.extents[d - own]];
      if (count == 0 || count > most_numbered)
        return false;
      made_.domain.begin[place] = d < own ? given_.domain.begin[d] : 0;
      made_.domain.end[place] = made_.domain.begin[place] + static_cast<std::int64_t>(count);
      indices_ = std::min(indices_ * count, most_numbered + 1);
      ++place;
    }
    return true;
  }

  bool lay_out() {
    switch (variant_.mapping) {
    case abi::Mapping::grid_groups:
      return indices_ <= most_numbered && (given_.dice != nullptr ? groups_by_chance() : groups());
    case abi::Mapping::grid_tiles:
      return indices_ <= most_numbered && tiles();
    case abi::Mapping::grid_bins:
      return indices_ <= most_numbered && bins();
    default:
      made_.lead = static_cast<std::uint32_t>(formulas_[schedule_.lead]);
      made_.layout.geometry =
          choose_geometry(made_.domain, schedule_.order.size(), given_.plan, variant_.indices_per_thread,
                          {.processors = given_.processors, .goes_on_along_z = true});
      return variant_.mapping != abi::Mapping::grid_cover || made_.layout.geometry.covers;
    }
  }

  [[nodiscard]] std::uint64_t roll(std::uint64_t below) const { return (*given_.dice)() % below; }

  [[nodiscard]] std::uint64_t most_splits() const {
    constexpr std::uint64_t most_words = 16 << 20;
    if (schedule_.phases == 0 || !given_.allows_phases)
      return 1;
    return std::max<std::uint64_t>(most_words / indices_ / std::max(schedule_.partial_words, 1U), 1);
  }

  [[nodiscard]] std::uint64_t most_lanes() const {
    return schedule_.has_barriers ? power_within(max_threads_()) : warp;
  }

  /// Groups within a warp share a block. A larger group, or a set of groups abreast, is one.
  [[nodiscard]] Layout layout_of(std::uint64_t lanes, std::uint64_t abreast, std::uint64_t splits) const {
    const std::uint64_t threads = abreast == 1 && lanes <= warp ? usual_block / 2 : lanes * abreast;
    // Each block of a reduction leaves a partial result, so it has no more blocks than run at once.
    const std::uint64_t most = given_.plan.partial_bytes != 0 ? full_ / threads : most_numbered;
    return {.geometry = in_a_row(std::min(pieces(indices_, threads / lanes) * splits, most), threads),
            .lanes_log2 = static_cast<std::uint32_t>(std::countr_zero(lanes)),
            .abreast_log2 = static_cast<std::uint32_t>(std::countr_zero(abreast))};
  }

  bool use_groups(std::uint64_t lanes, std::uint64_t abreast, std::uint64_t splits) {
    made_.splits = splits = power_within(std::min(splits, most_splits()));
    made_.layout = layout_of(lanes, abreast, splits);
    // Only a thread with one batch can do without a power of two. Fewer idle threads let more blocks run at once.
    if (constexpr std::uint64_t widest_warp = 64; schedule_.has_one_batch && lanes > widest_warp)
      made_.layout.geometry.block[0] = std::min(lanes, pieces(rounds_, widest_warp * schedule_.batch) * widest_warp);
    made_.last = layout_of(std::min({power_within(splits / 2), most_lanes(), usual_block}), 1, 1);
    return lanes <= most_lanes() && indices_ * lanes * splits <= UINT32_MAX &&
           (!schedule_.has_one_batch || rounds_ <= lanes * schedule_.batch);
  }

  bool groups_by_chance() {
    const std::uint64_t splits = roll(3) == 0 ? 2 + roll(4) : 1;
    std::uint64_t lanes = std::min(std::uint64_t{1} << roll(8), most_lanes());
    if (schedule_.has_one_batch)
      return use_groups(std::max(lanes, std::bit_ceil(pieces(rounds_, schedule_.batch))), 1, 1);
    if (!schedule_.allows_abreast || roll(3) != 0)
      return use_groups(lanes, 1, splits);
    const std::uint64_t abreast = 2 << roll(5);
    lanes = (64 << roll(2)) / abreast;
    return use_groups(lanes, abreast, splits);
  }

  /// How many blocks should share each of that many groups' rounds, if each takes `at_once` in a batch.
  [[nodiscard]] std::uint64_t splits_for(std::uint64_t blocks, std::uint64_t at_once) const {
    constexpr std::uint64_t fewest_batches = 2;
    constexpr std::uint64_t worth_a_launch = 8;
    const std::uint64_t wanted = full_ / usual_block;
    if (2 * blocks > wanted || rounds_ < worth_a_launch * at_once)
      return 1;
    return std::min({wanted / blocks, rounds_ / (fewest_batches * at_once), most_splits()});
  }

  bool groups() {
    constexpr std::uint64_t fewest_rounds = 4;
    if (rounds_ < fewest_rounds)
      return false;
    const std::uint64_t along_rounds = formulas_[schedule_.cost_along_rounds];
    const std::uint64_t along_indices = formulas_[schedule_.cost_along_indices];
    const std::uint64_t to_fill =
        std::min(power_within(full_ / indices_), std::bit_ceil(pieces(rounds_, schedule_.run)));
    if (along_rounds < along_indices)
      return groups_along_rounds(to_fill, /*minds_sectors=*/true);
    // Neighbouring indices already go well together, so the only gain is in more threads.
    if (to_fill < 4 || rounds_ / 4 < schedule_.batch || schedule_.has_one_batch)
      return false;
    if (!schedule_.allows_abreast || along_indices == along_rounds || indices_ < 4)
      return (along_indices == along_rounds || to_fill >= warp) &&
             groups_along_rounds(to_fill, /*minds_sectors=*/false);
    std::uint64_t abreast = std::min(std::bit_ceil(indices_), warp);
    while (abreast > 8 && pieces(indices_, abreast) * abreast > indices_ + (indices_ / 8))
      abreast /= 2;
    const std::uint64_t threads = std::min<std::uint64_t>(abi::most_threads_abreast, most_lanes());
    const std::uint64_t splits = splits_for(pieces(indices_, abreast), threads / abreast * schedule_.batch);
    // Where the rounds are too few to split, narrower blocks reach more of the processors.
    while (splits == 1 && abreast > 8 && indices_ / abreast < given_.processors &&
           rounds_ > threads / abreast * schedule_.batch)
      abreast /= 2;
    return use_groups(threads / abreast, abreast, splits);
  }

  /// Each lane should get two batches, or one with runs, and a group should touch a whole sector of memory in one go.
  bool groups_along_rounds(std::uint64_t to_fill, bool minds_sectors) {
    const std::uint64_t each = std::uint64_t{schedule_.batch} * (schedule_.run > 1 || schedule_.allows_abreast ? 1 : 4);
    std::uint64_t lanes = 1;
    if (schedule_.has_one_batch)
      lanes = std::bit_ceil(pieces(rounds_, schedule_.batch));
    else if (minds_sectors)
      lanes = std::min(power_within(3 * rounds_ / (2 * each)), usual_block / 2);
    if (minds_sectors && schedule_.allows_abreast && rounds_ > (schedule_.run > 1 ? schedule_.batch : 8))
      lanes = std::max<std::uint64_t>(lanes, schedule_.run > 1 ? 2 : 4);
    // What each lane repeats must not outweigh what the lanes share, unless the GPU would otherwise idle.
    const std::uint64_t affordable = power_within(
        4 * (formulas_[schedule_.shared_work] / std::max<std::uint64_t>(formulas_[schedule_.repeated_work], 1)));
    const std::uint64_t busy = std::min(to_fill, std::max(warp, power_within(rounds_ / schedule_.batch)));
    lanes = std::min(std::max(std::min(lanes, affordable), busy), most_lanes());
    const std::uint64_t splits = lanes >= usual_block ? splits_for(indices_, usual_block * schedule_.batch) : 1;
    return (lanes > 1 || (minds_sectors && rounds_ >= 8)) && use_groups(splits > 1 ? usual_block : lanes, 1, splits);
  }

  bool tiles() {
    std::uint64_t tiles = 1;
    std::uint64_t area = 1;
    const std::size_t first_tiled = schedule_.order.size() - schedule_.tile.size();
    for (std::size_t place = 0; place < schedule_.order.size(); ++place) {
      const std::uint64_t side = place < first_tiled ? 1 : schedule_.tile[place - first_tiled];
      tiles *= pieces(made_.domain.end[place] - made_.domain.begin[place], side);
      area *= side;
    }
    if (rounds_ == 0 || rounds_ > most_numbered / 2 || tiles > most_numbered / max_block_threads)
      return false;
    if (given_.dice != nullptr)
      made_.splits = std::min(1 + roll(3), most_splits());
    else
      made_.splits = schedule_.uses_matrix_units ? splits_for_matrices(tiles) : splits_for_tiles(tiles);
    const std::uint64_t panels = pieces(rounds_, schedule_.batch);
    made_.splits = pieces(panels, pieces(panels, made_.splits)); // Each split must have some rounds.
    made_.layout.geometry = in_a_row(tiles * made_.splits, schedule_.threads);
    made_.last.geometry = in_a_row(pieces(indices_, schedule_.threads), schedule_.threads);
    if (schedule_.uses_matrix_units)
      return given_.dice != nullptr || matrices_pay(tiles, area);
    // Tiles are so much faster that they win even when mostly empty, if there are enough to use a part of the GPU.
    return given_.dice != nullptr || (10 * indices_ >= tiles * area && rounds_ >= 8 &&
                                      tiles * made_.splits * schedule_.threads >= warp * given_.processors);
  }

  /// The matrix units are so quick that a launch for the splits' sums pays only if most processors would be idle.
  [[nodiscard]] std::uint64_t splits_for_matrices(std::uint64_t tiles) const {
    constexpr std::uint64_t fewest_panels = 8;
    const std::uint64_t at_once = std::uint64_t{schedule_.resident_blocks} * given_.processors;
    if (2 * tiles > given_.processors)
      return 1;
    return std::clamp<std::uint64_t>(std::min(at_once / tiles, rounds_ / schedule_.batch / fewest_panels), 1,
                                     most_splits());
  }

  /// The taller tile must fill the GPU. The other beats any schedule unless it has hardly more than one row or column,
  /// and so only streams a matrix past a vector.
  [[nodiscard]] bool matrices_pay(std::uint64_t tiles, std::uint64_t area) const {
    if (schedule_.tile.front() > 64)
      return 2 * indices_ >= 3 * area * given_.processors && 3 * indices_ >= 2 * tiles * area;
    return 40 * indices_ >= tiles * area && rounds_ >= 16;
  }

  /// Estimates each number of splits by the rounds of the busiest scheduler. A block's start and end count as some
  /// rounds, and a processor with few warps often has none that is ready.
  [[nodiscard]] std::uint64_t splits_for_tiles(std::uint64_t tiles) const {
    if (schedule_.tile.size() == 1) // Such a block is small and long, so many of them even out the processors.
      return std::clamp<std::uint64_t>(
          std::min(std::uint64_t{32} * given_.processors / tiles, rounds_ / 2 / schedule_.batch), 1, most_splits());
    constexpr double per_block = 24;
    constexpr double per_split_block = 64;
    const auto together = [&](std::uint64_t blocks) {
      constexpr std::uint64_t schedulers = 4;
      const auto warps = static_cast<double>(pieces(blocks * schedule_.threads, warp * schedulers) * schedulers);
      return blocks == 0 ? 0 : warps + (7 / warps);
    };
    const auto time_with = [&](std::uint64_t splits) {
      const std::uint64_t blocks = pieces(tiles * splits, given_.processors);
      const std::uint64_t waves = blocks / schedule_.resident_blocks;
      const double each = static_cast<double>(pieces(rounds_, splits)) + (splits > 1 ? per_split_block : per_block);
      return each * ((static_cast<double>(waves) * together(schedule_.resident_blocks)) +
                     together(blocks % schedule_.resident_blocks));
    };
    std::uint64_t best = 1;
    for (std::uint64_t each = 1; each <= 4 * std::uint64_t{schedule_.resident_blocks}; ++each)
      if (const std::uint64_t splits = std::min(each * given_.processors / tiles, most_splits());
          splits > 1 && time_with(splits) < 0.98 * time_with(best))
        best = splits;
    return best;
  }

  /// Each block clears and merges its table, which must be little work beside its indices.
  bool bins() {
    if (rounds_ == 0 || rounds_ > schedule_.table_slots)
      return false;
    const std::uint64_t threads = schedule_.threads;
    std::uint64_t blocks = std::min(std::uint64_t{schedule_.resident_blocks} * given_.processors,
                                    indices_ / std::max(4 * rounds_, threads * schedule_.batch));
    std::uint64_t copies = std::min(warp, power_within(schedule_.table_slots / rounds_));
    if (given_.dice != nullptr) {
      blocks = 1 + roll(3);
      copies = power_within(copies >> roll(6));
    }
    made_.layout = {.geometry = in_a_row(blocks, threads),
                    .lanes_log2 = static_cast<std::uint32_t>(std::countr_zero(copies))};
    return blocks >= 8 || given_.dice != nullptr;
  }

  const abi::Variant& variant_;
  const abi::Schedule& schedule_;
  const Circumstances& given_;
  const std::function<std::uint32_t()>& max_threads_;
  const Formulas formulas_;
  const std::uint64_t rounds_;
  const std::uint64_t full_; ///< The threads that the device runs at once.
  std::uint64_t indices_ = 1;
  Arrangement made_;
};

} // namespace

std::optional<Arrangement> arrange(const abi::Variant& variant, const Circumstances& given,
                                   const std::function<std::uint32_t()>& max_threads) {
  return Arranger(variant, given, max_threads).run();
}

} // namespace ferry::runtime
