#include "moments/folds.hpp"

#include <optional>

#include "data/checks.hpp"
#include "linregc/many_fits.hpp"
#include "runtime/machine.hpp"

namespace linregc {

Folds::Folds(const Dataset& data, Index count, const Index* labels, double spare_bytes,
             const RunOptions& options, Job& job) {
  const Index n = data.rows();
  std::optional<Groups> groups;
  if (labels != nullptr) count = groups.emplace(labels, n, options).count();
  require_option(count >= 2 && count <= n, groups ? "the number of folds" : "folds", real(count),
                 "from 2 to the number of rows");
  require_memory(
      (2 * real(count + 1) * square(real(data.columns() + 4)) * sizeof(DD)) + spare_bytes,
      "the moments of the folds");
  const auto start = [&](Index f) { return (f * (n / count)) + std::min(f, n % count); };
  try {
    for (Index f = 0; f < count; ++f) {
      job.checkpoint();
      const auto row_at = [&](Index i) { return groups->row(f, i); };
      held_out.push_back(groups
                             ? moments_of_rows(data, {groups->size(f), row_at}, job)
                             : final_moments(data.slice(start(f), start(f + 1) - start(f)), job));
    }
  } catch (const InputError&) {
    require_usable_values(data, job);  // names the row by its place in X, not in its fold
    throw;
  }
  training.resize(count);
  for (Index f = 1; f < count; ++f) {
    job.checkpoint();
    training[f] = merge(training[f - 1], held_out[f - 1]);
  }
  for (Index f = count - 1; f >= 0; --f) {
    job.checkpoint();
    training[f] = merge(training[f], all);
    all = merge(all, held_out[f]);
  }
  require_some_weight(all.rows);
  if (std::any_of(training.begin(), training.end(), [](const Moments& m) { return m.rows == 0; })) {
    throw InputError("sample_weight is positive in only one fold; cross-validation needs two");
  }
}

double Folds::held_out_squares(Index fold, const LinearModel& model, Index target) const {
  const Moments& m = held_out[fold];
  const Index d = m.features;
  const int units = all.scaling.exponent[d + target];
  std::vector<DD> residual(m.columns());  // as a combination of the columns
  DD mean{times_two_to(-model.intercept[target], -units)};
  const auto add = [&](Index j, double coef) {
    if (m.uncentred_norm(j) == 0) return;  // a column of zeros has no scale of its own
    residual[j] = {times_two_to(coef, m.scaling.exponent[j] - units)};
    mean += residual[j] * m.mean(j);
  };
  add(d + target, 1);
  for (Index j = 0; j < d; ++j) add(j, -model.coef[(target * d) + j]);
  const double squares = (dot(residual, m.times(residual, true)) + (m.weight * mean * mean)).hi;
  if (!std::isfinite(squares)) return kInfinity;
  return times_two_to(std::max(squares, 0.0),
                      m.scaling.weight_exponent - all.scaling.weight_exponent);
}

}  // namespace linregc
