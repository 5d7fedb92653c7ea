#include "c_api/result.hpp"

#include <memory>

#include "linalg/matrix.hpp"

namespace linregc::c_api {
namespace {

// With all that they point to.
struct Details : linregc_details {
  std::shared_ptr<const LinearModel> fit;
  linregc_uncertainty own_uncertainty;
  std::vector<linregc_effects> own_effects;
};

linregc_numbers lent(const std::vector<double>& values) { return {values.data(), length(values)}; }
linregc_indices lent(const std::vector<Index>& values) { return {values.data(), length(values)}; }
linregc_model lent(const LinearModel& model) {
  return {model.coef.data(), model.intercept.data(), model.targets(), model.features()};
}

template <class Fit>
void describe_errors(Details& to, const Fit& fit) {
  const Uncertainty& from = fit.uncertainty;
  to.own_uncertainty = {sizeof(linregc_uncertainty),
                        lent(from.centre),
                        lent(from.root),
                        lent(from.scale),
                        lent(from.sigma),
                        lent(from.constraints),
                        lent(from.resolution),
                        from.shared_root ? 1 : 0,
                        from.negative_rows};
  to.uncertainty = &to.own_uncertainty;
  to.dependent_columns = lent(fit.dependent_columns);
  to.clusters = lent(fit.clusters);
  to.lags = fit.lags;
}

void describe(Details& to, const LeastSquaresFit& fit) {
  describe_errors(to, fit);
  to.in_sample_error = lent(fit.in_sample_error);
  to.log_likelihood = lent(fit.log_likelihood);
  to.sigma = lent(fit.uncertainty.sigma);
  to.f_statistic = lent(fit.f_statistic);
  to.r2_within = lent(fit.r2_within);
  to.vif = lent(fit.vif);
  to.state = lent(fit.state);
  to.base_columns = lent(fit.base_columns);
  for (const Effects& effects : fit.effects)
    to.own_effects.push_back({lent(effects.rows), lent(effects.values)});
  to.effects = to.own_effects.data();
  to.degrees_of_freedom = fit.degrees_of_freedom;
  to.has_constant = fit.has_constant ? 1 : 0;
}

void describe(Details& to, const RidgeCvFit& fit) {
  describe(to, static_cast<const LeastSquaresFit&>(fit));
  to.alphas = lent(fit.alphas);
  to.cv_error = lent(fit.cv_error);
  to.fold_errors = lent(fit.fold_errors);
  to.best = std::find(fit.alphas.begin(), fit.alphas.end(), fit.alpha) - fit.alphas.begin();
}

void describe(Details& to, const LassoFit& fit) {
  to.in_sample_error = lent(fit.in_sample_error);
  to.alphas = lent(fit.alphas);
}

void describe(Details& to, const LassoCvFit& fit) {
  describe(to, static_cast<const LassoFit&>(fit));
  to.cv_error = lent(fit.cv_error);
  to.fold_errors = lent(fit.fold_errors);
  to.cv_stderr = lent(fit.cv_stderr);
  to.best = fit.best;
  to.within_one_stderr = fit.within_one_stderr;
}

void describe(Details& to, const LogisticFit& fit) {
  describe_errors(to, fit);
  to.log_likelihood = lent(fit.log_likelihood);
  to.separated = fit.separated ? 1 : 0;
  to.separating_columns = lent(fit.separating_columns);
  to.null_log_likelihood = fit.null_log_likelihood;
  to.weight = fit.weight;
  to.parameters = fit.parameters;
}

void describe(Details& to, const History& history) {
  to.steps = lent(history.steps);
  to.step_error = lent(history.in_sample_error);
  to.step_in_pocket = lent(history.best);
}

void describe(Details& to, const GradientDescentFit& fit) { describe(to, fit.history); }
void describe(Details& to, const ClassifierFit& fit) { describe(to, fit.history); }

// These write to the caller's arrays, and so must not throw.

template <class Fit>
void summarise_regression(linregc_fit& to, const Fit& fit) {
  copy_to(to.r2, fit.r2);
  for (const double error : fit.in_sample_error) to.in_sample_error += error / real(fit.targets());
  to.converged = 1;
}

void summarise(linregc_fit& to, const LassoFit& fit) { summarise_regression(to, fit); }

void summarise(linregc_fit& to, const LeastSquaresFit& fit) {
  summarise_regression(to, fit);
  copy_to(to.coef_stderr, fit.coef_stderr);
  copy_to(to.intercept_stderr, fit.intercept_stderr);
  to.rank = fit.rank;
  to.condition = fit.condition;
  to.n_steps = fit.iterations;
}

void summarise(linregc_fit& to, const LogisticFit& fit) {
  copy_to(to.coef_stderr, fit.coef_stderr);
  copy_to(to.intercept_stderr, fit.intercept_stderr);
  to.in_sample_error = fit.in_sample_error;
  to.n_steps = fit.n_iterations;
  to.converged = fit.converged ? 1 : 0;
  to.classes[1] = 1;
}

void summarise(linregc_fit& to, const GradientDescentFit& fit) {
  to.in_sample_error = fit.in_sample_error;
  to.n_steps = fit.n_epochs;
  to.converged = fit.stop_reason == StopReason::converged ? 1 : 0;
  to.stop_reason = static_cast<int>(fit.stop_reason);
  to.learning_rate = fit.learning_rate;
}

void summarise(linregc_fit& to, const ClassifierFit& fit) {
  to.in_sample_error = fit.in_sample_error;
  to.n_steps = fit.n_updates;
  to.converged = fit.converged ? 1 : 0;
  std::copy(fit.classes.begin(), fit.classes.end(), to.classes);
  to.best_update = fit.best_update;
}

}  // namespace

Result::Result(linregc_fit* fit) : given_(required("fit", fit)) {
  const linregc_fit given = complete("fit", fit, linregc_fit_init);
  whole_ = {given.size, given.coef, given.coef_stderr, given.intercept, given.intercept_stderr,
            given.r2};
  whole_.details = given.details;
}

template <class Fit>
std::string Result::store(Fit fit) {
  std::string warning = fit.warning;
  const auto kept = std::make_shared<const Fit>(std::move(fit));
  if (whole_.details != nullptr) {
    auto details = std::make_unique<Details>();
    details->fit = kept;
    details->model = lent(*kept);
    describe(*details, *kept);
    *whole_.details = details.release();
  }
  summarise(whole_, *kept);
  copy_to(whole_.coef, kept->coef);
  copy_to(whole_.intercept, kept->intercept);
  whole_.n_samples = kept->n_samples;
  std::memcpy(given_, &whole_, whole_.size);
  return warning;
}

template std::string Result::store(LeastSquaresFit);
template std::string Result::store(RidgeCvFit);
template std::string Result::store(LassoFit);
template std::string Result::store(LassoCvFit);
template std::string Result::store(LogisticFit);
template std::string Result::store(GradientDescentFit);
template std::string Result::store(ClassifierFit);

}  // namespace linregc::c_api

void linregc_fit_init(linregc_fit* fit, size_t size) { linregc::c_api::initialise(fit, size, {}); }

void linregc_details_free(const linregc_details* details) {
  delete static_cast<const linregc::c_api::Details*>(details);
}
