#include "models/penalised/fits.hpp"

#include <numeric>

#include "data/checks.hpp"
#include "models/glm/solver.hpp"
#include "moments/dealer.hpp"

namespace linregc {
namespace {

Dataset with_single_target(const MatrixView& X, const MatrixView& y,
                           const MatrixView& sample_weight) {
  require_features(X);
  require_vector("y", y, X);
  return {X, y, sample_weight};
}

// Empty unless y has classes.
std::vector<std::int32_t> classes_of_rows(const LikelihoodData& rows) {
  std::vector<std::int32_t> classes(rows.response.classes == 0 ? 0 : rows.data.rows());
  for (Index row = 0; row < length(classes); ++row)
    classes[row] =
        rows.data.weight(row) > 0 ? static_cast<std::int32_t>(rows.data.y(row)) : kNoFold;
  return classes;
}

void warn_of_no_convergence(const std::string& what, Warnings& fit) {
  fit.warn(WarningKind::convergence,
           what +
               " did not converge at every alpha; pass larger alphas, or look for columns that "
               "nearly repeat each other, and take their differences");
}

}  // namespace

ShiftedTarget::ShiftedTarget(const MatrixView& X, const MatrixView& y,
                             const MatrixView& sample_weight, const FamilyOptions& options,
                             Job& job)
    : view(y) {
  if (!options.offset.given()) return;
  Dataset data = with_single_target(X, y, sample_weight);
  add_family_columns(options, data);
  const Distribution distribution(options);
  const OutcomeTotals totals = check_outcomes(data, distribution, job);
  require_some_weight(totals.rows);
  weight_ = totals.observations;
  null_deviance_ = null_deviance(data, distribution, totals, job);
  differences_.resize(y.rows);
  for (Index row = 0; row < data.rows(); ++row)
    differences_[data.y.source_row(row)] = data.y(row) - data.offset(row);
  view = MatrixView(differences_.data(), y.rows);
  view.skipped = y.skipped;
  view.skipped_count = y.skipped_count;
}

void ShiftedTarget::describe(const std::vector<double>& errors, Deviances& fit) const {
  if (differences_.empty()) return;
  for (const double error : errors) fit.deviance.push_back(error * weight_);
  fit.null_deviance = null_deviance_;
  fit.has_offset = true;
}

LikelihoodData::LikelihoodData(const MatrixView& X, const MatrixView& y,
                               const MatrixView& sample_weight, const FamilyOptions& options,
                               bool fit_intercept, Job& job)
    : data(with_single_target(X, y, sample_weight)),
      response(options, data, job),
      loss(data, response, fit_intercept, "the rows that are used", job) {}

LikelihoodPath::LikelihoodPath(const LikelihoodData& rows, const Net& net, Job& job)
    : loss_(rows.loss),
      job_(job),
      solver_(rows.loss, net, {}, job),
      is_classifier_(!rows.response.distribution || rows.response.distribution->is_binomial()) {
  fit.n_samples = loss_.summary.rows;
  fit.null_deviance = loss_.null_deviance(job);
  fit.link = rows.response.distribution ? rows.response.distribution->link : Link::logit;
  fit.has_offset = rows.data.offset.given();
  fit.has_exposure = rows.data.exposure.given();
}

void LikelihoodPath::extend(const std::vector<double>& alphas, bool counts_steps) {
  require_memory(2 * real(length(alphas)) * real(loss_.request.size()) * sizeof(double),
                 "the path");
  if (fit.coef.empty()) reserve_large(fit.coef, length(alphas) * loss_.request.size());
  if (counts_steps) job_.set_steps(0, length(alphas));
  solver_.solve_each(alphas, [&](Index a) {
    if (counts_steps) job_.set_steps(a + 1, length(alphas));
    solver_.append_to(fit);
    const Misfit misfit = solver_.misfit();
    const double deviance = loss_.to_caller(misfit.deviance);
    fit.alphas.push_back(alphas[a]);
    fit.deviance.push_back(deviance);
    fit.in_sample_error.push_back((is_classifier_ ? misfit.mistakes : misfit.deviance) /
                                  loss_.weight);
    fit.r2.push_back(fit.null_deviance > 0 ? 1 - (deviance / fit.null_deviance) : 1);
  });
  if (solver_.separated) {
    fit.warn(WarningKind::separation,
             "features without a penalty can tell some rows' y for certain, so their coefficients "
             "have no limit; give them a positive alpha and penalty_factor");
  } else if (!solver_.converged) {
    warn_of_no_convergence("the fit", fit);
  }
}

FoldDeviances::FoldDeviances(const LikelihoodData& rows, const Net& net, const FoldOptions& options,
                             bool is_for_sum, Job& job)
    : rows_(rows),
      net_(net),
      is_for_sum_(is_for_sum),
      job_(job),
      folds_(rows.data, options, job, classes_of_rows(rows)) {
  require_memory(real(folds_.count()) * real(rows.loss.request.size()) * sizeof(double),
                 "the folds' coefficients");
  starts_.resize(folds_.count());
}

FoldLosses FoldDeviances::losses() {
  FoldLosses found;
  found.at = [this](const std::vector<double>& alphas) { return at(alphas); };
  const int units = rows_.loss.request.scaling.weight_exponent;
  for (Index f = 0; f < folds_.count(); ++f) {
    job_.checkpoint();
    const RowList held_out = folds_.held_out(f);
    double weight = 0;
    for (Index i = 0; i < held_out.count; ++i)
      weight += times_two_to(rows_.data.weight(held_out.row_at(i)), -units);
    found.weights.push_back(weight);
  }
  return found;
}

// One fold at a time, so that only one has its rows listed, and from the largest alpha down.
Matrix<double> FoldDeviances::at(const std::vector<double>& alphas) {
  std::vector<Index> order(alphas.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return alphas[a] > alphas[b]; });
  Matrix<double> deviances(length(alphas), folds_.count());
  for (Index f = 0; f < folds_.count(); ++f) {
    const std::vector<Index> listed = folds_.training(f);
    const ChosenRows training(rows_.data, {length(listed), [&](Index i) { return listed[i]; }});
    const RowList left_out = folds_.held_out(f);
    if (left_out.count == 0) continue;
    const ChosenRows held_out(rows_.data, left_out);
    const Loss loss(training.data, rows_.response, net_.fit_intercept, "a fold's training rows",
                    job_);
    PassRequest request = loss.request;
    request.scaling.weight_exponent = rows_.loss.request.scaling.weight_exponent;
    NetSolver solver(loss, net_, starts_[f], job_);
    std::vector<double> falling;
    falling.reserve(order.size());
    for (const Index a : order)
      falling.push_back(is_for_sum_ ? alphas[a] / loss.to_caller(loss.weight) : alphas[a]);
    solver.solve_each(falling, [&](Index k) {
      const double deviance = misfit_of(held_out.data, request, solver.coef(), job_).deviance;
      deviances[order[k]][f] =
          std::isnan(deviance) ? kInfinity : deviance;  // a mean has overflowed
    });
    starts_[f] = solver.coef();
    if (!solver.converged && !solver.separated) converged_ = false;
  }
  return deviances;
}

void FoldDeviances::add_warnings(Warnings& fit) const {
  if (!converged_) warn_of_no_convergence("a fold's fit", fit);
}

}  // namespace linregc
