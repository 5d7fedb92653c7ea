// The covariance of combinations of the parameters, and Wald's test of them.
#include "data/checks.hpp"
#include "inference/uncertainty.hpp"
#include "linalg/cholesky.hpp"
#include "linregc/inference.hpp"
#include "moments/cross_products.hpp"

namespace linregc {
namespace {

// The covariance of some combinations, the i-th in units of 2^exponent[i].
struct Covariances {
  SymmetricMatrix products;
  std::vector<int> exponent;
};

// What a feature's own number adds to a combination.
struct OwnTerm {
  Index combination;
  double value;
};
struct OwnTerms {
  double sign;
  std::vector<OwnTerm> terms;  // in the order of the combinations
};

const double* own_of(const Uncertainty& uncertainty, Index target) {
  return uncertainty.own.data() +
         (uncertainty.shared_root ? 0 : target * length(uncertainty.centre));
}

// terms_of(j) gives the combinations' entries for feature j that are not 0.
template <class TermsOf>
std::vector<OwnTerms> own_terms(const Uncertainty& uncertainty, Index target,
                                const TermsOf& terms_of) {
  std::vector<OwnTerms> found;
  for (Index j = 0; j < length(uncertainty.centre) && !uncertainty.own.empty(); ++j) {
    const double own = own_of(uncertainty, target)[j];
    if (own == 0) continue;
    std::vector<OwnTerm> terms = terms_of(j);
    for (OwnTerm& term : terms) term.value *= own * uncertainty.scale[target];
    if (!terms.empty()) found.push_back({std::copysign(1.0, own), std::move(terms)});
  }
  return found;
}

void add_own_terms(const std::vector<OwnTerms>& own, const std::vector<double>& scale,
                   SymmetricMatrix& products) {
  for (const auto& [sign, terms] : own) {
    for (auto a = terms.begin(); a != terms.end(); ++a) {
      for (auto b = terms.begin(); b <= a; ++b) {
        products[a->combination][b->combination] += exact_product(
            sign * a->value * scale[a->combination], b->value * scale[b->combination]);
      }
    }
  }
}

void require_target(const Uncertainty& uncertainty, Index target) {
  root_height(uncertainty);  // which checks its sizes
  require_option(target >= 0 && target < length(uncertainty.scale), "target", real(target),
                 "one of the fit's targets");
}

// write_image(row of the root, out) gives its products with each of the `count` combinations.
template <class WriteImage>
Covariances covariances_of(const Uncertainty& uncertainty, Index target, Index count,
                           const WriteImage& write_image, const std::vector<OwnTerms>& own,
                           Precision precision, Job& job) {
  const Index height = root_height(uncertainty);
  const Index width = length(uncertainty.centre) + 1;
  if (height == 0) throw InputError("the fit has no standard errors");
  const double* root = &uncertainty.root[uncertainty.shared_root ? 0 : target * height * width];
  Matrix<double> image(height, count);
  job.for_each_row(height, real(height * count),
                   [&](Index k) { write_image(root + (k * width), image[k]); });
  std::vector<double> largest(count);
  for (Index k = 0; k < height; ++k) {
    for (Index i = 0; i < count; ++i) {
      image[k][i] *= uncertainty.scale[target];
      largest[i] = std::max(largest[i], std::abs(image[k][i]));
    }
  }
  for (const OwnTerms& of_feature : own) {
    for (const auto [i, value] : of_feature.terms)
      largest[i] = std::max(largest[i], std::abs(value));
  }
  Covariances result;
  std::vector<double> scale;
  for (const double size : largest) {
    result.exponent.push_back(safe_exponent(size));
    scale.push_back(times_two_to(1.0, -result.exponent.back()));
  }
  const Index positive = height - uncertainty.negative_rows;
  result.products = column_products(MatrixView(image[0], positive, count), precision, job, scale);
  add_own_terms(own, scale, result.products);
  if (positive == height) return result;
  const SymmetricMatrix less =
      column_products(MatrixView(image[positive], height - positive, count), precision, job, scale);
  for (Index i = 0; i < count; ++i) add_multiple(DD{-1}, less[i], i + 1, result.products[i]);
  return result;
}

void require_known_levels(const Uncertainty& uncertainty, const std::vector<OwnTerms>& own) {
  for (const OwnTerms& of_feature : own) {
    if (std::isnan(of_feature.terms[0].value))
      throw InputError("the data cannot test this, since it involves a level that no row has");
  }
  if (uncertainty.lacks_own_pairs && own.size() > 1)
    throw InputError(
        "with so many levels and correlated rows, the covariance of two levels is not kept; test "
        "one level at a time");
}

// Whether some combination has a variance below 0, by more than rounding.
bool has_negative_variance(const SymmetricMatrix& covariance, Job& job) {
  constexpr double kRounding = 1e-10;
  std::vector<double> slack(covariance.rows());
  for (Index i = 0; i < covariance.rows(); ++i) {
    const double variance = covariance.diagonal(i).hi;
    if (variance < 0) return true;
    slack[i] = variance == 0 ? 1 : kRounding * variance;
  }
  RankTest test = RankTest::of(covariance, kRankTolerance);
  for (double& norm : test.norm) norm = norm == 0 ? 1 : norm;
  return !Cholesky(covariance, test, Precision::double_double, job, slack).dependent.empty();
}

// In an exact fit, no restriction is known better than y's rounding allows.
void add_resolution(const Uncertainty& uncertainty, Index target, const Design& rows,
                    Covariances& found) {
  const Index width = rows.cols();
  if (length(uncertainty.resolution) < (target + 1) * width) return;
  for (Index i = 0; i < rows.rows(); ++i) {
    double least = 0;
    for (Index j = 0; j < width; ++j)
      least += std::abs(rows(i, j)) * uncertainty.resolution[(target * width) + j];
    if (found.products.diagonal(i).hi == 0) found.exponent[i] = safe_exponent(least);
    found.products.diagonal(i) += DD{square(times_two_to(least, -found.exponent[i]))};
  }
}

}  // namespace

std::vector<double> parameter_covariance(const Uncertainty& uncertainty, Index target,
                                         const RunOptions& options) {
  Job job(options);
  const Index d = length(uncertainty.centre);
  require_target(uncertainty, target);
  require_memory(5 * sizeof(DD) * square(real(d + 1)), "the covariance of all the parameters");
  const auto own =
      own_terms(uncertainty, target, [](Index j) { return std::vector<OwnTerm>{{1 + j, 1}}; });
  const auto is_level = [&](Index i) {
    return i > 0 && !uncertainty.own.empty() && own_of(uncertainty, target)[i - 1] != 0;
  };
  const auto at_origin = [&](const double* row, double* out) {
    out[0] = row[0] - dot(row + 1, uncertainty.centre.data(), d);
    std::copy_n(row + 1, d, out + 1);
  };
  const Covariances found =
      covariances_of(uncertainty, target, d + 1, at_origin, own, Precision::float64, job);
  std::vector<double> matrix((d + 1) * (d + 1));
  for (Index i = 0; i <= d; ++i) {
    for (Index j = 0; j <= d; ++j) {
      const bool is_unknown = uncertainty.lacks_own_pairs && i != j && is_level(i) && is_level(j);
      const bool is_valid =
          !is_unknown && found.products.diagonal(i).hi >= 0 && found.products.diagonal(j).hi >= 0;
      matrix[(i * (d + 1)) + j] =
          is_valid ? times_two_to(found.products(i, j).hi, found.exponent[i] + found.exponent[j])
                   : kNaN;
    }
  }
  job.finish();
  return matrix;
}

double wald_statistic(const Uncertainty& uncertainty, const MatrixView& R,
                      const std::vector<double>& difference, Index target,
                      const RunOptions& options) {
  Job job(options);
  const Design rows(R);
  const Index width = length(uncertainty.centre) + 1;
  const Index count = rows.rows();
  require_readable("R", rows);
  if (rows.cols() != width || count == 0 || length(difference) != count)
    throw InputError("R must have a row for each restriction, and a column for each parameter");
  require_finite("R", rows, job);
  require_target(uncertainty, target);
  require_memory(sizeof(DD) * real(count) * real(width + (4 * count)), "the test");
  Matrix<double> points(count, width);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < width; ++j)
      points[i][j] = rows(i, j) - (j == 0 ? 0 : rows(i, 0) * uncertainty.centre[j - 1]);
    if (!is_estimable(uncertainty, [&](Index j) { return points[i][j]; }))
      throw InputError(
          "the data cannot test this, since it involves columns that are linearly dependent");
  }
  const auto own = own_terms(uncertainty, target, [&](Index j) {
    std::vector<OwnTerm> terms;
    for (Index i = 0; i < count; ++i) {
      if (points[i][1 + j] != 0) terms.push_back({i, points[i][1 + j]});
    }
    return terms;
  });
  require_known_levels(uncertainty, own);
  const auto image_of = [&](const double* row, double* out) {
    for (Index i = 0; i < count; ++i) out[i] = dot(row, points[i], width);
  };
  Covariances found =
      covariances_of(uncertainty, target, count, image_of, own, Precision::double_double, job);
  add_resolution(uncertainty, target, rows, found);
  const Cholesky factor(found.products, RankTest::of(found.products, kRankTolerance),
                        Precision::double_double, job);
  if (factor.rank() < count) {
    if (has_negative_variance(found.products, job)) {
      throw InputError(
          "the two-way covariance gives some combination of these restrictions a negative "
          "variance, as it can with few clusters; test fewer, or cluster one way");
    }
    throw InputError(
        "the covariance of the " + std::to_string(count) + " restrictions has rank " +
        std::to_string(factor.rank()) +
        "; drop those that follow from the others, or test fewer than there are clusters");
  }
  std::vector<DD> white;
  white.reserve(count);
  for (const Index i : factor.basis)
    white.push_back({times_two_to(difference[i], -found.exponent[i])});
  factor.forward(white.data());
  job.finish();
  return dot(white, white).hi;
}

}  // namespace linregc
