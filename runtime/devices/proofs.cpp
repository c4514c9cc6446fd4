#include "devices/proofs.hpp"

#include "core/hash.hpp"
#include "core/profile.hpp"
#include "prover/quick.hpp"
#include "prover/witness.hpp"

namespace ferry::runtime {

Proofs::Entry& Proofs::entry_for_key() {
  constexpr std::size_t choices = 4;
  constexpr std::size_t most_slots = 1024;
  if (misses_ >= slots_.size() / 2 && slots_.size() < most_slots) {
    std::vector<Slot> larger(std::max(choices, 2 * slots_.size()));
    for (std::size_t k = 0; k < slots_.size(); ++k)
      if (slots_[k].entry != nullptr)
        larger[(slots_[k].hash & (larger.size() - choices)) + (k % choices)] = std::move(slots_[k]);
    slots_ = std::move(larger);
  }

  const std::uint64_t hash = hash_of(key_);
  const std::span candidates = std::span(slots_).subspan(hash & (slots_.size() - choices), choices);
  for (Slot& slot : candidates)
    if (slot.hash == hash && slot.entry != nullptr && slot.entry->key == key_) {
      slot.last_use = ++uses_;
      return *slot.entry;
    }
  ++misses_;
  Slot& oldest = *std::ranges::min_element(candidates, {}, &Slot::last_use);
  if (oldest.entry == nullptr)
    oldest.entry = std::make_unique<Entry>();
  oldest.hash = hash;
  oldest.last_use = ++uses_;
  oldest.entry->key.clear();
  return *oldest.entry;
}

Proof& Proofs::find(const ProofRequest& request) {
  inputs_.resize(plan_.summary.inputs.size());
  std::ranges::transform(plan_.summary.inputs, inputs_.begin(),
                         [&](const abi::Input& input) { return input.value_in(request.block); });
  fact_values_.resize(facts_.size());
  const bool has_facts = facts_.compute(inputs_, fact_values_);
  prover::Question question{.summary = has_facts ? facts_.rest() : plan_.summary,
                            .domain = request.domain,
                            .rank = plan_.indices.size(),
                            .inputs = has_facts ? fact_values_ : inputs_,
                            .aliases = request.aliases};
  key_.resize(question.point_size() + 1);
  question.write_point(key_);
  key_.back() = (has_facts ? 1 : 0) + (request.measure != nullptr ? 2 : 0);

  Entry& entry = entry_for_key();
  prover::Point& key = entry.key;
  Proof& proof = entry.proof;
  const auto is_unchanged = [&](const auto& measured) { return (*request.measure)(measured.first) == measured.second; };
  if (!key.empty() && !(proof.is_general && request.must_be_exact) &&
      std::ranges::all_of(proof.measured, is_unchanged)) {
    proof.is_reused = true;
    return proof;
  }

  const Profile::Timer timer(Profile::Kind::proof, plan_.name, site_);
  key.clear();
  proof.number = uses_;
  proof.is_reused = false;
  proof.measured.clear();
  proof.patience = {};
  proof.usage.resize(plan_.leaves.size());
  question.usage = proof.usage;
  const auto measure_once = [&](const prover::Numbers& numbers) {
    if (const auto known = std::ranges::find(proof.measured, numbers, [](const auto& some) { return some.first; });
        known != proof.measured.end())
      return known->second;
    return proof.measured.emplace_back(numbers, (*request.measure)(numbers)).second;
  };
  const prover::Measure measuring = std::cref(measure_once);
  question.measure = request.measure != nullptr ? &measuring : nullptr;
  answer(question, has_facts && request.measure == nullptr && !request.must_be_exact, proof);
  key = key_;
  return proof;
}

void Proofs::answer(const prover::Question& question, bool may_generalise, Proof& proof) {
  prover::Verdict& verdict = proof;
  for (auto general = general_.begin(); may_generalise && general != general_.end(); ++general)
    if (const prover::Verdict* found = general->apply(question, std::span(key_).first(key_.size() - 1))) {
      verdict = *found;
      proof.is_general = true;
      std::rotate(general_.begin(), general, general + 1);
      price_ = std::max<std::uint64_t>(price_ - quick_cost, least_price);
      return;
    }

  proof.is_general = false;
  const std::optional<prover::Clearance> cleared =
      question.measure == nullptr ? prover::clear_quickly(question) : std::nullopt;
  verdict = cleared ? prover::Verdict{.may_fault = cleared->may_fail || question.summary.has_other_faults}
                    : verdict_of(plan_.is_vouched ? prover::prove_vouched(question) : prover::prove(question),
                                 question.summary);
  if (may_generalise)
    consider_generalising(question, proof, cleared ? quick_cost : full_cost);
}

void Proofs::consider_generalising(const prover::Question& question, const Proof& proof, unsigned cost) {
  constexpr std::size_t most_general = 8;
  constexpr std::size_t most_proved = 32;
  spent_ += cost;
  if (spent_ >= price_) {
    spent_ = 0;
    price_ *= 2;
    if (std::optional<prover::GeneralProof> found = prover::GeneralProof::derive(question, proof, proved_)) {
      general_.insert(general_.begin(), std::move(*found));
      if (general_.size() > most_general)
        general_.pop_back();
    }
  }
  if (spent_ + (cost * most_proved) < price_) // No search will come soon enough to look at this launch.
    return;
  if (proved_.size() < most_proved)
    proved_.emplace_back();
  std::ranges::rotate(proved_, proved_.end() - 1);
  proved_.front().assign(key_.begin(), key_.end() - 1);
}

} // namespace ferry::runtime
