#include "levels/assignment.hpp"

#include "launch/parts.hpp"
#include "memory/holdings.hpp"
#include "memory/shelf.hpp"

namespace ferry::runtime {
namespace {

/// One attempt to find all rows a home. Rows that overlap make one *cluster*, which has one home.
class HomeFinder {
public:
  HomeFinder(Table& table, Shelf& shelf, Freedom freedom, bool starts_afresh, Label label)
      : table_(table), shelf_(shelf), freedom_(freedom), starts_afresh_(starts_afresh), label_(label) {}

  void settle_all() {
    pieces_ = large_vector<Atlas::Piece>(table_.rows.size());
    for (std::size_t rank = 0; rank < table_.rows.size(); ++rank) {
      const Row& row = table_.rows[table_.entry_by_address(rank)];
      if (row.is_empty())
        continue;
      const HostRange own = storage_of(row);
      if (own.begin >= cluster_.end) {
        settle(rank);
        std::tie(cluster_, first_rank_) = std::pair(own, rank);
      }
      cluster_ = cluster_.hull(own);
    }
    settle(table_.rows.size());
  }

  /// Whether it would be better to bring back the rows that are in packs, and to put all into one.
  [[nodiscard]] bool is_untidy() const {
    constexpr std::size_t most_packs = 8;
    const auto is_wasteful = [](const Home& home) {
      return home.pack && 2 * home.pack->atlas().live_bytes() < home.pack->atlas().extent().size();
    };
    const auto packs =
        static_cast<std::size_t>(std::ranges::count_if(homes_, [](const Home& home) { return !!home.pack; }));
    return !starts_afresh_ && freedom_ != Freedom::timid && packs != 0 &&
           (packs + (new_bytes_ != 0 ? 1 : 0) > (freedom_ == Freedom::tidy ? 1 : most_packs) ||
            3 * new_bytes_ > packed_bytes_ || (new_bytes_ != 0 && std::ranges::any_of(homes_, is_wasteful)));
  }

  /// Whether some cluster has been made flat, which may have moved what others had counted on.
  [[nodiscard]] bool has_moved_arrays() const { return has_moved_arrays_; }

  std::vector<Home> finish() {
    const bool has_new_pack = !pieces_.empty();
    if (has_new_pack)
      make_pack();
    // The usual case needs no further pass over the rows.
    if (has_new_pack && homes_.size() == 1 && !table_.shape->is_divided) {
      homes_.front().range = homes_.front().pack->atlas().extent();
      return std::move(homes_);
    }
    for (Row& row : table_.rows) {
      if (row.is_empty())
        continue;
      Home& home = homes_[row.home];
      row.home -= has_new_pack ? 0 : 1;
      HostRange own = table_.bytes_of(row);
      const std::uintptr_t address = row.start + (own.begin - row.pointer);
      own = home.pack ? HostRange{.begin = address, .end = address + own.size()} : own;
      if (home.range.size() == 0)
        std::tie(home.range, home.address) = std::pair(own, address);
      else if (home.pack || !in_atlas_.contains(home.version))
        std::tie(home.range, home.address) = std::pair(home.range.hull(own), std::min(home.address, address));
    }
    homes_.erase(homes_.begin(), homes_.begin() + (has_new_pack ? 0 : 1));
    for (Home& home : homes_)
      home.version = home.pack ? home.pack->version() : home.version;
    return std::move(homes_);
  }

private:
  /// Parts of one array stay together, so that kernels which divide it in other ways find them.
  HostRange storage_of(const Row& row) {
    const HostRange own = table_.bytes_of(row);
    if (table_.shape->is_divided && !latest_array_.contains(own))
      latest_array_ = known_array_around(own.begin);
    return latest_array_.contains(own) ? latest_array_ : own;
  }

  void for_each_row(const auto& change) {
    for (std::size_t rank = first_rank_; rank < end_rank_; ++rank)
      if (Row& row = table_.rows[table_.entry_by_address(rank)]; !row.is_empty())
        change(row);
  }

  /// `block` tells the home from others, and `offset` is where the cluster starts in it.
  void give(const void* block, std::uint64_t offset, const std::shared_ptr<Pack>& pack, std::uint64_t version = 0) {
    const auto [known, is_new] = numbers_.try_emplace(block, homes_.size());
    if (is_new)
      homes_.push_back({.pack = pack, .version = version});
    if (constexpr std::size_t most = 1 << 20; homes_.size() > most)
      fail(location(*label_.site), ": the rows of '", label_.spell(), "' lie in more than ", most, " separate buffers");
    for_each_row([&](Row& row) {
      row.home = known->second;
      row.start = static_cast<std::int64_t>(offset + (row.pointer - cluster_.begin));
    });
  }

  bool settle_in_held() {
    if (held_ == nullptr || !held_->mirror.contains(cluster_)) {
      held_ = immortal<Holdings>().find(shelf_.device(), {.host = cluster_, .writes = false, .label = label_});
      if (held_ == nullptr)
        return false;
      immortal<Holdings>().prepare(*held_);
    }
    if (held_->mirror.atlas() != nullptr)
      in_atlas_.insert(held_->serial);
    give(held_, reinterpret_cast<std::uintptr_t>(held_->mirror.translate(cluster_.begin)), nullptr, held_->serial);
    return true;
  }

  bool settle_in_array() {
    const Mirror* mirror = shelf_.mirror_overlapping(cluster_);
    // An array that is no more than this row is better off with the other rows.
    if (mirror != nullptr && freedom_ != Freedom::timid && end_rank_ - first_rank_ == 1 &&
        mirror->host().size() < 2 * cluster_.size()) {
      shelf_.evict(cluster_.hull(mirror->host()));
      mirror = shelf_.mirror_overlapping(cluster_);
    }
    if (mirror != nullptr && mirror->host().contains(cluster_))
      give(mirror, cluster_.begin, nullptr);
    else if (mirror != nullptr)
      make_flat(cluster_);
    return mirror != nullptr;
  }

  bool settle_in_pack() {
    for (const std::shared_ptr<Pack>& pack : shelf_.scattered.packs) {
      const std::span<const Atlas::Piece> pieces = pack->atlas().overlapping(cluster_);
      for (const Atlas::Piece& piece : pieces) {
        const std::uint64_t offset = piece.packed(cluster_).begin;
        const bool fits = piece.host.contains(cluster_) && (offset - cluster_.begin) % table_.shape->alignment == 0;
        if (fits && (!starts_afresh_ || piece.host.size() > 2 * cluster_.size())) {
          packed_bytes_ += cluster_.size();
          give(pack.get(), offset, pack);
          return true;
        }
        if (!fits && piece.host.overlaps(cluster_) && !cluster_.contains(piece.host)) {
          make_flat(cluster_.hull(piece.host));
          return true;
        }
      }
      if (!pieces.empty())
        pack->evict(cluster_);
    }
    return false;
  }

  /// For memory that different levels cut up in different ways.
  void make_flat(HostRange host) {
    const HostRange array = known_array_around(host.begin);
    shelf_.place(host, array.contains(host) ? array : host, table_.shape->alignment, label_);
    has_moved_arrays_ = true;
  }

  void settle(std::size_t end_rank) {
    end_rank_ = end_rank;
    if (cluster_.size() == 0 || (has_holdings_ && settle_in_held()) || settle_in_array() || settle_in_pack())
      return;
    for_each_row([&](Row& row) {
      row.home = 0;
      row.start = std::ssize(pieces_);
    });
    pieces_.push_back({.host = cluster_, .offset = unplaced});
    new_bytes_ += cluster_.size();
  }

  void make_pack() {
    // A kernel checks an access to an object against the class that it expects, which may be larger.
    const std::uint64_t spare = table_.shape->has_objects() ? table_.shape->element_size : 0;
    homes_.front().pack = std::make_shared<Pack>(shelf_.device(), lay_out(), table_.shape->alignment, spare, label_);
    shelf_.scattered.packs.push_back(homes_.front().pack);
  }

  /// The clusters go in the order of their first rows, so that regular rows lie as a flat array's would.
  Atlas lay_out() {
    std::vector<std::uint32_t> by_offset;
    by_offset.reserve(table_.order.empty() ? 0 : pieces_.size());
    std::uint64_t end = 0;
    for (std::size_t entry = 0; entry < table_.rows.size(); ++entry) {
      Row& row = table_.rows[entry];
      prefetch_beyond(&row);
      if (const Row& later = table_.rows[std::min(entry + look_ahead, table_.rows.size() - 1)];
          !later.is_empty() && later.home == 0)
        __builtin_prefetch(&pieces_[later.start]);
      if (row.is_empty() || row.home != 0)
        continue;
      Atlas::Piece& piece = pieces_[row.start];
      if (piece.offset == unplaced) {
        piece.offset = end + ((piece.host.begin - end) & (table_.shape->alignment - 1));
        end = piece.offset + piece.host.size();
        if (!table_.order.empty())
          by_offset.push_back(row.start);
      }
      row.start = static_cast<std::int64_t>(piece.offset + (row.pointer - piece.host.begin));
    }
    return {std::move(pieces_), std::move(by_offset)};
  }

  static constexpr std::uint64_t unplaced = UINT64_MAX;

  Table& table_;
  Shelf& shelf_;
  Freedom freedom_;
  bool starts_afresh_;
  Label label_;
  bool has_holdings_ = !immortal<Holdings>().is_empty();

  HostRange cluster_, latest_array_;
  std::size_t first_rank_ = 0, end_rank_ = 0; ///< The cluster's rows, by address.
  HeldArray* held_ = nullptr;

  std::vector<Home> homes_ = {Home()}; ///< The first is for the new pack.
  std::map<const void*, std::uint32_t> numbers_;
  std::set<std::uint64_t> in_atlas_;
  std::vector<Atlas::Piece> pieces_;
  std::uint64_t new_bytes_ = 0, packed_bytes_ = 0;
  bool has_moved_arrays_ = false;
};

} // namespace

std::vector<Home> assign_homes(Table& table, Shelf& shelf, Freedom freedom, Label label) {
  for (bool starts_afresh = false;;) {
    HomeFinder finder(table, shelf, freedom, starts_afresh, label);
    finder.settle_all();
    if (finder.has_moved_arrays())
      freedom = Freedom::timid;
    else if (finder.is_untidy())
      starts_afresh = true;
    else
      return finder.finish();
  }
}

} // namespace ferry::runtime
