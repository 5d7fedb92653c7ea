#include "c_api/result.hpp"

#include <memory>

#include "linalg/matrix.hpp"

namespace linregc::c_api {
namespace {

// With all that they point to.
struct Details : linregc_details {
  std::shared_ptr<const LinearModel> fit;
  const LogisticFit* logistic;  // the same fit, if it is of that kind
  const GlmFit* glm;
  const IvFit* iv;
  linregc_uncertainty own_uncertainty;
  std::vector<linregc_effects> own_effects;
  std::vector<double> own_aic;
  std::vector<double> own_bic;
  std::vector<Index> own_warning_kinds;
};

linregc_numbers lent(const std::vector<double>& values) { return {values.data(), length(values)}; }
linregc_indices lent(const std::vector<Index>& values) { return {values.data(), length(values)}; }
linregc_model lent(const LinearModel& model) {
  return {model.coef.data(), model.intercept.data(), model.targets(), model.features()};
}

linregc_uncertainty lent(const Uncertainty& from) {
  linregc_uncertainty to{};
  to.size = sizeof to;
  to.centre = lent(from.centre);
  to.root = lent(from.root);
  to.scale = lent(from.scale);
  to.sigma = lent(from.sigma);
  to.constraints = lent(from.constraints);
  to.resolution = lent(from.resolution);
  to.shared_root = from.shared_root ? 1 : 0;
  to.negative_rows = from.negative_rows;
  to.own = lent(from.own);
  to.lacks_own_pairs = from.lacks_own_pairs ? 1 : 0;
  return to;
}

static_assert(static_cast<int>(WarningKind::rank) == LINREGC_RANK_WARNING);
static_assert(static_cast<int>(WarningKind::accuracy) == LINREGC_ACCURACY_WARNING);
static_assert(static_cast<int>(WarningKind::convergence) == LINREGC_CONVERGENCE_WARNING);
static_assert(static_cast<int>(WarningKind::separation) == LINREGC_SEPARATION_WARNING);
static_assert(static_cast<int>(WarningKind::weak_instruments) == LINREGC_WEAK_INSTRUMENTS_WARNING);

void describe_warnings(Details& to, const Warnings& fit) {
  for (const Warning& each : fit.warnings)
    to.own_warning_kinds.push_back(static_cast<Index>(each.kind));
  to.warning_kinds = lent(to.own_warning_kinds);
}

void describe_estimates(Details& to, const Estimates& fit) {
  to.own_uncertainty = lent(fit.uncertainty);
  to.uncertainty = &to.own_uncertainty;
  to.dependent_columns = lent(fit.dependent_columns);
  to.clusters = lent(fit.clusters);
  to.lags = fit.lags;
  to.covariance = static_cast<int>(fit.covariance);
  to.times = fit.times;
  to.units = fit.units;
  to.single_cluster_columns = lent(fit.single_cluster_columns);
  to.log_likelihood = lent(fit.log_likelihood);
  to.parameters = fit.parameters;
  to.degrees_of_freedom = fit.degrees_of_freedom;
  to.test_degrees_of_freedom = fit.test_degrees_of_freedom;
  for (Index column = 0; column < length(fit.log_likelihood); ++column) {
    to.own_aic.push_back(fit.aic(column));
    to.own_bic.push_back(fit.bic(column));
  }
  to.aic = lent(to.own_aic);
  to.bic = lent(to.own_bic);
}

template <class Fit>
void describe_effects(Details& to, const Fit& fit) {
  to.base_columns = lent(fit.base_columns);
  for (const Effects& effects : fit.effects)
    to.own_effects.push_back({lent(effects.rows), lent(effects.values)});
  to.separate_parts = lent(fit.separate_parts);
  to.effects = to.own_effects.data();
}

void describe(Details& to, const LeastSquaresFit& fit) {
  describe_estimates(to, fit);
  to.in_sample_error = lent(fit.in_sample_error);
  to.sigma = lent(fit.uncertainty.sigma);
  to.f_statistic = lent(fit.f_statistic);
  to.r2_within = lent(fit.r2_within);
  to.vif = lent(fit.vif);
  to.state = lent(fit.state);
  describe_effects(to, fit);
  to.has_constant = fit.has_constant ? 1 : 0;
}

void describe(Details& to, const IvFit& fit) {
  describe(to, static_cast<const LeastSquaresFit&>(fit));
  to.iv = &fit;
  to.first_stage_f = lent(fit.first_stage_f);
  to.conditional_f = lent(fit.conditional_f);
  to.overidentification = fit.overidentification;
  to.instruments = fit.instruments;
}

void describe(Details& to, const QuantileFit& fit) {
  describe_estimates(to, fit);
  to.bandwidth = fit.bandwidth;
}

void describe(Details& to, const HuberFit& fit) {
  describe_estimates(to, fit);
  to.scale = fit.scale;
}

void describe_deviances(Details& to, const Deviances& fit) {
  if (fit.deviance.empty()) return;
  to.link = static_cast<int>(fit.link);
  to.deviances = lent(fit.deviance);
  to.null_deviance = fit.null_deviance;
}

void describe(Details& to, const RidgeCvFit& fit) {
  describe_deviances(to, fit);
  describe(to, static_cast<const LeastSquaresFit&>(fit));
  to.alphas = lent(fit.alphas);
  to.cv_error = lent(fit.cv_error);
  to.fold_errors = lent(fit.fold_errors);
  to.best = std::find(fit.alphas.begin(), fit.alphas.end(), fit.alpha) - fit.alphas.begin();
}

void describe(Details& to, const LassoFit& fit) {
  describe_deviances(to, fit);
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

void describe_likelihood(Details& to, const LikelihoodFit& fit) {
  describe_estimates(to, fit);
  describe_effects(to, fit);
  to.precedence = lent(fit.precedence);
  to.uninformative_rows = fit.uninformative_rows;
  to.separated = fit.separated ? 1 : 0;
  to.separating_columns = lent(fit.separating_columns);
}

void describe(Details& to, const GlmFit& fit) {
  describe_likelihood(to, fit);
  to.glm = &fit;
  to.link = static_cast<int>(fit.link);
  to.deviance = fit.deviance;
  to.null_deviance = fit.null_deviance;
  to.dispersion = fit.dispersion;
  to.theta = fit.theta;
}

void describe(Details& to, const History& history) {
  to.steps = lent(history.steps);
  to.step_error = lent(history.in_sample_error);
  to.step_in_pocket = lent(history.best);
}

void describe(Details& to, const LogisticFit& fit) {
  describe_likelihood(to, fit);
  describe(to, fit.history);
  to.step_log_loss = lent(fit.step_log_loss);
  to.logistic = &fit;
  to.profile_statistics = lent(fit.profile_statistics);
  to.null_log_likelihood = fit.null_log_likelihood;
  to.weight = fit.weight;
}

void describe(Details& to, const GradientDescentFit& fit) { describe(to, fit.history); }
void describe(Details& to, const ClassifierFit& fit) { describe(to, fit.history); }

// These write to the caller's arrays, and so must not throw.

template <class Fit>
void summarise_regression(linregc_fit& to, const Fit& fit) {
  copy_to(to.r2, fit.r2);
  for (const double error : fit.in_sample_error)
    to.in_sample_error += error / real(length(fit.in_sample_error));
  const bool has_failed =
      fit.has_warning(WarningKind::convergence) || fit.has_warning(WarningKind::separation);
  to.converged = has_failed ? 0 : 1;
}

void summarise_estimates(const linregc_fit& to, const Estimates& fit) {
  copy_to(to.coef_stderr, fit.coef_stderr);
  copy_to(to.intercept_stderr, fit.intercept_stderr);
}

void summarise(linregc_fit& to, const LassoFit& fit) { summarise_regression(to, fit); }

void summarise(linregc_fit& to, const LeastSquaresFit& fit) {
  summarise_regression(to, fit);
  summarise_estimates(to, fit);
  to.rank = fit.rank;
  to.condition = fit.condition;
  to.n_steps = fit.iterations;
}

template <class Fit>
void summarise_likelihood(linregc_fit& to, const Fit& fit) {
  summarise_estimates(to, fit);
  to.in_sample_error = fit.in_sample_error;
  to.n_steps = fit.n_iterations;
  to.converged = fit.converged ? 1 : 0;
}

void summarise(linregc_fit& to, const GlmFit& fit) { summarise_likelihood(to, fit); }
void summarise(linregc_fit& to, const QuantileFit& fit) { summarise_likelihood(to, fit); }
void summarise(linregc_fit& to, const HuberFit& fit) { summarise_likelihood(to, fit); }

void summarise(linregc_fit& to, const LogisticFit& fit) {
  summarise_likelihood(to, fit);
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

const LogisticFit& logistic_fit_of(const linregc_details* details) {
  const LogisticFit* fit = static_cast<const Details*>(required("details", details))->logistic;
  if (fit == nullptr) throw InputError("details must come from linregc_logistic");
  return *fit;
}

const GlmFit& glm_fit_of(const linregc_details* details) {
  const GlmFit* fit = static_cast<const Details*>(required("details", details))->glm;
  if (fit == nullptr) throw InputError("details must come from linregc_glm");
  return *fit;
}

const IvFit& iv_fit_of(const linregc_details* details) {
  const IvFit* fit = static_cast<const Details*>(required("details", details))->iv;
  if (fit == nullptr) throw InputError("details must come from linregc_iv");
  return *fit;
}

Result::Result(linregc_fit* fit) : given_(required("fit", fit)) {
  const linregc_fit given = complete("fit", fit, linregc_fit_init);
  whole_ = {};
  whole_.size = given.size;
  whole_.coef = given.coef;
  whole_.coef_stderr = given.coef_stderr;
  whole_.intercept = given.intercept;
  whole_.intercept_stderr = given.intercept_stderr;
  whole_.r2 = given.r2;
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
    describe_warnings(*details, *kept);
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
template std::string Result::store(GlmFit);
template std::string Result::store(IvFit);
template std::string Result::store(QuantileFit);
template std::string Result::store(HuberFit);
template std::string Result::store(GradientDescentFit);
template std::string Result::store(ClassifierFit);

}  // namespace linregc::c_api

void linregc_fit_init(linregc_fit* fit, size_t size) { linregc::c_api::initialise(fit, size, {}); }

void linregc_details_free(const linregc_details* details) {
  delete static_cast<const linregc::c_api::Details*>(details);
}
