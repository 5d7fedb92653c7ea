#include "moments/dealer.hpp"

#include <algorithm>

#include "linalg/matrix.hpp"
#include "runtime/random.hpp"

namespace linregc {
namespace {

// To shuffle every row of a tall table would take as long as to sum it. So a deck of about this
// many rows is shuffled once, and is cut at a new place for each stretch of the table.
constexpr Index kDeckRows = 4096;

class Dealer {
 public:
  Dealer(Index folds, std::uint64_t seed) : folds_(folds), random_(seed) {}

  std::vector<std::int32_t> deal(Index rows) {
    const Index deck_rows = round_up(kDeckRows, folds_);
    const std::vector<std::int32_t> deck = shuffled(rows >= deck_rows ? deck_rows : 0);
    std::vector<std::int32_t> dealt;
    dealt.reserve(rows);
    while (length(dealt) + deck_rows <= rows) {
      const auto cut = deck.begin() + random_.below(deck_rows);
      dealt.insert(dealt.end(), cut, deck.end());
      dealt.insert(dealt.end(), deck.begin(), cut);
    }
    const std::vector<std::int32_t> rest = shuffled(rows - length(dealt));
    dealt.insert(dealt.end(), rest.begin(), rest.end());
    return dealt;
  }

 private:
  // The folds take turns from one call to the next, which keeps them even in all.
  std::vector<std::int32_t> shuffled(Index rows) {
    std::vector<std::int32_t> cards(rows);
    for (Index i = 0; i < rows; ++i) {
      cards[i] = next_;
      next_ = next_ + 1 == folds_ ? 0 : next_ + 1;
      std::swap(cards[i], cards[random_.below(i + 1)]);
    }
    return cards;
  }

  Index folds_;
  Random random_;
  std::int32_t next_ = 0;
};

}  // namespace

std::vector<std::int32_t> deal_folds(Index rows, Index folds, std::uint64_t seed) {
  return Dealer(folds, seed).deal(rows);
}

std::vector<std::int32_t> deal_folds_by_class(const std::vector<std::int32_t>& classes, Index folds,
                                              std::uint64_t seed) {
  std::vector<Index> sizes;
  for (const std::int32_t each : classes) {
    if (each >= length(sizes)) sizes.resize(each + 1);
    if (each >= 0) ++sizes[each];
  }
  Dealer dealer(folds, seed);
  std::vector<std::vector<std::int32_t>> of_class(sizes.size());
  for (Index k = 0; k < length(sizes); ++k) of_class[k] = dealer.deal(sizes[k]);
  std::vector<Index> used(sizes.size());
  std::vector<std::int32_t> dealt(classes.size(), kNoFold);
  for (Index row = 0; row < length(classes); ++row) {
    const std::int32_t own = classes[row];
    if (own >= 0) dealt[row] = of_class[own][used[own]++];
  }
  return dealt;
}

}  // namespace linregc
