// What a fit asks of rows that lie elsewhere, in parts, and the sums with which they answer.
#pragma once

#include "inference/meat.hpp"
#include "likelihood/request.hpp"

namespace linregc {

enum class Topic : std::uint8_t {
  likelihood,  // its answer is a PassSums, and every other is an Answer
  outcomes,
  glm_terms,
  least_squares_meat,
  // The rest are answered for each cluster, if there are any.
  likelihood_scores,
  least_squares_scores,
  certain_rows,
  leverages,
  cluster_products
};

struct Question {
  [[nodiscard]] std::vector<double> serialised() const;
  static Question from(const std::vector<double>& numbers);

  Topic topic;
  std::vector<double> model;    // a PassRequest, or a recipe for coordinates
  std::vector<double> details;  // as the topic has them
};

// A row of sums for each cluster that some rows have.
struct ClusterSums {
  [[nodiscard]] Index count() const { return length(keys); }
  [[nodiscard]] const double* of(Index cluster) const { return &sums[cluster * width]; }
  void append(Index key, const double* values);
  void add(const ClusterSums& more);

  Index width = 0;
  std::vector<Index> keys;  // ascending, and the same in every part
  std::vector<double> sums;
};

struct Answer {
  [[nodiscard]] std::vector<double> serialised() const;
  void add_serialised(const std::vector<double>& numbers);

  std::vector<double> sums;
  std::vector<double> apart;      // the few terms that would lose digits in those; lists are joined
  std::vector<ClusterSums> ways;  // as Grouping::clusters
};

// One part's rows of positive weight, and their clusters in each way if the topic needs them.
struct RowsOfPart {
  const Dataset& data;
  std::vector<Levels> ways;

  [[nodiscard]] std::vector<ClusterSums> sums_by_cluster(const Scores& scores, Job& job) const;
};

// A part that has no rows answers with no numbers, and so do several of them together.
std::vector<double> merge_answers(const std::vector<double>& question,
                                  const std::vector<std::vector<double>>& answers);

struct RowsElsewhere {
  // Gives a question to every part, and returns their merged answers.
  using Ask =
      std::function<std::vector<double>(const std::vector<double>& question, bool needs_clusters)>;

  [[nodiscard]] Answer answer(const Question& question) const;
  [[nodiscard]] PassSums pass(const PassRequest& request) const;

  Ask ask;
  Grouping grouping;
};

// As clustered_meat(), from the sums of the scores.
Meat meat_of_cluster_sums(const std::vector<ClusterSums>& ways, const Grouping& grouping,
                          double correction, Job& job);

// The lower triangle in float64, row after row, and back.
std::vector<double> triangle_of(const SymmetricMatrix& matrix);
SymmetricMatrix from_triangle(const double* values, Index size);

}  // namespace linregc
