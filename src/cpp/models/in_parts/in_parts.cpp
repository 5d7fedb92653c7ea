#include "models/in_parts/in_parts.hpp"

#include "data/checks.hpp"
#include "inference/left_out_clusters.hpp"
#include "models/glm/solver.hpp"
#include "models/least_squares/sandwich.hpp"
#include "models/likelihood_fit/scores.hpp"

namespace linregc {
namespace {

std::vector<double> answer_of(const RowsOfPart& part, const Question& question,
                              const FamilyOptions& family, Job& job) {
  switch (question.topic) {
    case Topic::likelihood:
      return answer_request(part.data, PassRequest::from(question.model), job).serialised();
    case Topic::outcomes: {
      const int weight_exponent = static_cast<int>(question.details.at(0));
      return Answer{sum_outcomes(part.data, Distribution(family), weight_exponent, job)}
          .serialised();
    }
    case Topic::glm_terms:
      return answer_glm_terms(part, question, job).serialised();
    case Topic::least_squares_meat:
      return answer_least_squares_meat(part, question, job).serialised();
    case Topic::likelihood_scores: {
      const PassRequest request = PassRequest::from(question.model);
      const LikelihoodScores scores(part.data, request);
      return Answer{{}, {}, part.sums_by_cluster(scores.scores(job), job)}.serialised();
    }
    case Topic::least_squares_scores:
      return answer_least_squares_scores(part, question, job).serialised();
    case Topic::certain_rows:
      return answer_certain_rows(part, question, job).serialised();
    case Topic::leverages:
      return answer_leverages(part, question, job).serialised();
    default:
      return answer_cluster_products(part, question, job).serialised();
  }
}

// Checks the part's columns against the question's. A likelihood may ask for its intercept alone.
void keep_asked_columns(const Question& question, const MatrixView& X, Dataset& data) {
  switch (question.topic) {
    case Topic::outcomes:
      return;
    case Topic::least_squares_meat:
    case Topic::least_squares_scores:
    case Topic::leverages:
    case Topic::cluster_products: {
      const RowCoordinates::Recipe recipe(question.model);
      require_fitted_columns(X, length(recipe.scaling.shift) - 1);
      if (recipe.target >= data.y.cols())
        throw InputError("y has lost a column since the first pass");
      return;
    }
    default: {
      static constexpr double kNoColumn = 0;
      const Index features = PassRequest::from(question.model).width() - 1;
      if (features > 0) {
        require_fitted_columns(X, features);
      } else {
        data.X = MatrixView(&kNoColumn, data.rows(), 0, 0, 0);
      }
    }
  }
}

}  // namespace

std::vector<double> answer_question(const MatrixView& X, const MatrixView& y,
                                    const std::vector<double>& question,
                                    const GlmOptions& options) {
  Job job(options);
  const Question asked = Question::from(question);
  Dataset all(X, y, options.sample_weight);
  if (all.rows() == 0) return {};
  set_weight_kind(options.weight_kind, all, job);
  add_family_columns(options, all);
  const UsedRows used(all, X.skipped_count > 0);
  Dataset data = used.data();
  keep_asked_columns(asked, X, data);
  RowsOfPart part{data};
  for (const Index* keys : options.cluster) part.ways.push_back(used.levels(keys, job));
  std::vector<double> answer = answer_of(part, asked, options, job);
  job.finish();
  return answer;
}

}  // namespace linregc
