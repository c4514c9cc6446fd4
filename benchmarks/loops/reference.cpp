#include "loops/reference.hpp"

#include "loops/threads.hpp"

#include <ferry/shape.hpp>

#include <atomic>
#include <cmath>
#include <limits>

namespace loops {
namespace {

constexpr int unwritten = -123'456'789;

/// How `offload` runs. It is not an argument, because the loops are written for Ferry's `offload`.
Reference how = Reference::serial;

/// The indices that are run in one dimension: all of them, or a sample that includes both ends.
struct Chosen {
  explicit Chosen(ferry::Range range) : range(range), count(range.end - range.begin) {
    if (how == Reference::sampled)
      count = std::min<std::int64_t>(count, 32);
  }

  std::int64_t operator[](std::int64_t k) const {
    return range.begin + (how == Reference::sampled && k > 0 ? k * (range.end - range.begin - 1) / (count - 1) : k);
  }

  ferry::Range range;
  std::int64_t count;
};

template <class Space> void offload(Space space, const auto& body) {
  constexpr std::size_t rank = ferry::detail::ShapeTraits<Space>::rank;
  const ferry::Shape<rank> shape(space);
  const Chosen outer(shape[0]);
  const Chosen inner(shape[rank - 1]);
  const auto run_piece = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      if constexpr (rank == 1)
        body(outer[i]);
      else
        for (std::int64_t j = 0; j < inner.count; ++j)
          body(outer[i], inner[j]);
    }
  };
  if (how == Reference::serial)
    run_piece(0, outer.count);
  else
    in_pieces(outer.count, run_piece);
}

template <class T> double root_mean_square(const std::vector<T>& values) {
  std::atomic<double> squares = 0;
  std::atomic<std::size_t> count = 0;
  in_pieces(values.size(), [&](std::size_t begin, std::size_t end) {
    double sum = 0;
    std::size_t written = 0;
    for (std::size_t i = begin; i < end; ++i)
      if (values[i] != static_cast<T>(unwritten)) {
        sum += static_cast<double>(values[i]) * values[i];
        ++written;
      }
    squares += sum;
    count += written;
  });
  return count > 0 ? std::sqrt(squares / count) : 0;
}

/// Rounding errors grow as the root of a sum's length. They follow the size of a typical result, even where the terms
/// cancel. Integers must be equal.
template <class T> bool is_close(const std::vector<T>& got, const std::vector<T>& wanted, int terms, bool is_sampled) {
  const double tolerance = 8 * std::numeric_limits<T>::epsilon() * std::sqrt(terms);
  const double typical = root_mean_square(wanted);
  std::atomic<bool> all_close = true;
  in_parallel(wanted.size(), [&](std::size_t i) {
    const double want = wanted[i];
    const bool is_right = wanted[i] == static_cast<T>(unwritten)
                              ? (got[i] != wanted[i]) == is_sampled
                              : std::abs(got[i] - want) <= tolerance * (typical + std::abs(want));
    if (!is_right)
      all_close.store(false, std::memory_order_relaxed);
  });
  return all_close;
}

} // namespace
} // namespace loops

#include "loops/plain.hpp"

namespace loops {

void Expected::compute(Loop loop, Reference reference, const Inputs& in, const Outputs& out) {
  wanted_.floats.resize(out.floats.size());
  wanted_.doubles.resize(out.doubles.size());
  wanted_.ints.resize(out.ints.size());
  poison(wanted_);
  how = reference;
  run(loop, in, wanted_);
  is_sampled_ = reference == Reference::sampled;
  longest_sum_ = std::max({in.size.m, in.size.n, in.size.k});
}

bool Expected::matches(const Outputs& got) const {
  return is_close(got.floats, wanted_.floats, longest_sum_, is_sampled_) &&
         is_close(got.doubles, wanted_.doubles, longest_sum_, is_sampled_) &&
         is_close(got.ints, wanted_.ints, longest_sum_, is_sampled_);
}

void poison(Outputs& out) {
  const auto fill = []<class T>(std::vector<T>& array) {
    in_parallel(array.size(), [&](std::size_t i) { array[i] = static_cast<T>(unwritten); });
  };
  fill(out.floats);
  fill(out.doubles);
  fill(out.ints);
}

} // namespace loops
