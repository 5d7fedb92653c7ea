#include "models/logistic/firth.hpp"

#include "inference/sandwich.hpp"
#include "models/logistic/profile.hpp"
#include "runtime/messages.hpp"

namespace linregc {
namespace {

// Each parameter's profile factors the information a hundred times or so. This limit on the rows
// times the cube of the parameters is some minutes of that.
constexpr double kMaxFirthWork = 1e10;
// With more rows than this, the likelihood's rounding would show in the intervals.
constexpr double kMaxFirthWeight = 1e10;
constexpr double kFirthTolerance = 1e-12;
// A point of a profile that is higher by so many roundings lies on a higher peak.
constexpr double kRoundingsToHigherPeak = 100;

// A row for each orthogonal column, with its coefficients of [1, X] in the objective's units.
Matrix<DD> orthogonal_basis(Objective& objective, Job& job) {
  Wanted wanted;
  wanted.curvature = Curvature::full_in_double_double;
  const Hessian hessian =
      objective.hessian(objective.at(Parameters(objective.width()), wanted), job);
  const Factorisation factor = hessian.factor(kStrictRankTolerance, Precision::double_double, job);
  Matrix<DD> basis(factor.dense.rank(), objective.width());
  for (Index k = 0; k < basis.rows(); ++k) {
    for (Index i = 0; i <= k; ++i)
      basis[k][hessian.places[factor.basis[i]]] = factor.dense.inverse(k, i);
  }
  return basis;
}

FirthRows rows_in_basis(const Dataset& all, const Scaling& scaling, const Matrix<DD>& basis,
                        Job& job) {
  const ChosenRows chosen(all,
                          {all.rows(), [&](Index row) { return all.weight(row) > 0 ? row : -1; }});
  const Dataset& data = chosen.data;
  const Index n = data.rows();
  const Index d = data.X.cols();
  FirthRows rows{Matrix<double>(basis.rows(), n), std::vector<double>(n), std::vector<double>(n)};
  job.for_each_row(n, 10 * real(n) * square(real(d + 1)), [&](Index row) {
    std::vector<double> high(d + 1);
    std::vector<double> low(d + 1);
    data.X.gather(&row, 1, high.data(), d, 1);
    if (data.X.may_have_long_integers()) data.X.gather(&row, 1, low.data(), d, 1, true);
    std::vector<DD> x(d + 1, DD{1});
    for (Index j = 0; j < d; ++j)
      x[1 + j] = times_two_to(DD{high[j], low[j]}, -scaling.exponent[j]) - DD{scaling.shift[j]};
    for (Index k = 0; k < basis.rows(); ++k)
      rows.columns[k][row] = dot(basis[k], x.data(), d + 1).hi;
    rows.y[row] = data.y(row);
    rows.weights[row] = data.weight(row);
  });
  return rows;
}

// How the intercept, or a coefficient, follows from those of the basis.
std::vector<double> parameter_in_basis(Index place, const Matrix<DD>& basis,
                                       const Scaling& scaling) {
  std::vector<double> held(basis.rows());
  for (Index k = 0; k < basis.rows(); ++k) {
    DD sum = basis[k][place];
    if (place == 0) {
      for (Index j = 1; j < basis.cols(); ++j) sum -= basis[k][j] * DD{scaling.shift[j - 1]};
    }
    held[k] = sum.hi;
  }
  return held;
}

void add_profiles(const std::vector<Profile>& profiles, LogisticFit& fit) {
  for (Index place = 0; place < length(profiles); ++place) {
    fit.converged = fit.converged && profiles[place].converged;
    fit.profile_statistics.push_back(profiles[place].statistic);
    for (const ProfilePoint& point : profiles[place].points)
      fit.profile.insert(fit.profile.end(), {real(place), point.distance, point.root, point.slope});
  }
}

}  // namespace

std::optional<std::string> obstacle_to_firth(const Dataset& data, Index classes,
                                             const LogisticOptions& options) {
  if (classes > 2)
    return "firth needs two classes, but y has " + std::to_string(classes) +
           "; pass alpha > 0 instead";
  if (options.alpha != 0) return "firth is a penalty of its own, so alpha must be 0";
  if (!options.absorb.empty())
    return "firth cannot absorb factors; give them as features, or leave out firth";
  if (options.balanced || !options.class_weight.empty() ||
      (data.weighted() && !data.has_frequencies))
    return "firth needs weights that count rows, so it takes no class_weight, and a sample_weight "
           "only with weight_kind frequency";
  if (is_robust(options))
    return "firth's intervals come from its likelihood, so it takes no cluster and no covariance "
           "but "
           "classical";
  const double width = real(data.X.cols() + 1);
  if (real(data.rows()) * width * square(width) > kMaxFirthWork)
    return "X is too large for firth: its rows times the cube of its columns exceed " +
           format_number(kMaxFirthWork) + "; pass alpha > 0 instead";
  return {};
}

Point maximise_firth(const Dataset& data, Objective& objective,
                     const std::vector<bool>& is_determined, LogisticFit& fit, Job& job) {
  if (fit.weight > kMaxFirthWeight)
    throw InputError("firth takes frequencies that add up to at most " +
                     format_number(kMaxFirthWeight));
  const Index width = objective.width();
  const double cycles = 100 * real(data.rows()) * real(width) * square(real(width));
  const double copies = 2 + job.threads_for(width, cycles);
  require_memory(copies * sizeof(double) * real(data.rows()) * real(width + 5), "firth's rows");
  const Scaling& scaling = objective.request().scaling;
  const Matrix<DD> basis = orthogonal_basis(objective, job);
  const FirthRows rows = rows_in_basis(data, scaling, basis, job);

  PenalisedLikelihood likelihood(rows, job);
  FirthPoint top;
  FirthPoint highest = likelihood.at(std::vector<double>(basis.rows()));
  std::vector<Profile> profiles(width);
  do {
    top = likelihood.maximise(highest, {}, kFirthTolerance);
    fit.n_iterations += top.steps;
    std::atomic<Index> done{0};
    job.parallel_for(width, cycles, [&](Index place) {
      if (is_determined[place])
        profiles[place] = profile_of(rows, top, parameter_in_basis(place, basis, scaling), job);
      job.set_steps(++done, width + 1);
    });
    for (const Profile& profile : profiles) {
      if (profile.highest.value > highest.value) highest = profile.highest;
    }
  } while (highest.value > top.value + (kRoundingsToHigherPeak * top.rounding()));
  fit.converged = top.is_maximum;
  add_profiles(profiles, fit);

  std::vector<DD> coef(width);
  for (Index k = 0; k < basis.rows(); ++k)
    add_multiple(DD{top.coef[k]}, basis[k], width, coef.data());
  return objective.at(high_parts(coef));
}

}  // namespace linregc
