#include "inference/elsewhere.hpp"

#include "data/numbers.hpp"

namespace linregc {

std::vector<double> Question::serialised() const {
  std::vector<double> out{real(static_cast<Index>(topic))};
  append_list(model, out);
  append_list(details, out);
  return out;
}

Question Question::from(const std::vector<double>& numbers) {
  NumberReader reader(numbers, "the question is not one that a fit in parts asked");
  const Index topic = reader.whole(0, static_cast<Index>(Topic::cluster_products));
  return {static_cast<Topic>(topic), reader.list(), reader.list()};
}

void ClusterSums::append(Index key, const double* values) {
  keys.push_back(key);
  sums.insert(sums.end(), values, values + width);
}

void ClusterSums::add(const ClusterSums& more) {
  ClusterSums both{more.width};
  Index own = 0;
  for (Index other = 0; other < more.count(); ++other) {
    for (; own < count() && keys[own] < more.keys[other]; ++own) both.append(keys[own], of(own));
    both.append(more.keys[other], more.of(other));
    if (own < count() && keys[own] == more.keys[other])
      add_multiple(1.0, of(own++), width, &both.sums[(both.count() - 1) * width]);
  }
  for (; own < count(); ++own) both.append(keys[own], of(own));
  *this = std::move(both);
}

std::vector<double> Answer::serialised() const {
  std::vector<double> out;
  append_list(sums, out);
  append_list(apart, out);
  out.push_back(real(length(ways)));
  for (const ClusterSums& way : ways) {
    out.push_back(real(way.width));
    append_list(way.keys, out);
    append_list(way.sums, out);
  }
  return out;
}

void Answer::add_serialised(const std::vector<double>& numbers) {
  NumberReader reader(numbers, "an answer is not one that a part gave");
  const std::vector<double> more = reader.list();
  reader.require(sums.empty() || sums.size() == more.size());
  sums.resize(more.size());
  add_multiple(1.0, more.data(), length(more), sums.data());
  for (const double value : reader.list()) apart.push_back(value);
  ways.resize(reader.count());
  for (ClusterSums& way : ways) {
    ClusterSums found{static_cast<Index>(reader.next())};
    for (const double key : reader.list()) found.keys.push_back(static_cast<Index>(key));
    found.sums = reader.list();
    reader.require(length(found.sums) == found.count() * found.width);
    reader.require(way.keys.empty() || way.width == found.width);
    way.add(found);
  }
}

std::vector<ClusterSums> RowsOfPart::sums_by_cluster(const Scores& scores, Job& job) const {
  if (ways.empty()) return {};
  std::vector<const Levels*> columns;
  columns.reserve(ways.size());
  for (const Levels& levels : ways) columns.push_back(&levels);
  const Matrix<double> sums = sums_by_level(scores, columns, job);
  std::vector<ClusterSums> found(ways.size(), {scores.size});
  Index row = 0;
  for (Index way = 0; way < length(ways); ++way) {
    for (const Index key : ways[way].keys) found[way].append(key, sums[row++]);
  }
  return found;
}

std::vector<double> merge_answers(const std::vector<double>& question,
                                  const std::vector<std::vector<double>>& answers) {
  const auto added_to = [&](auto total) {
    bool has_rows = false;
    for (const std::vector<double>& answer : answers) {
      if (answer.empty()) continue;
      total.add_serialised(answer);
      has_rows = true;
    }
    return has_rows ? total.serialised() : std::vector<double>();
  };
  const Question asked = Question::from(question);
  if (asked.topic != Topic::likelihood) return added_to(Answer());
  return added_to(PassSums(PassRequest::from(asked.model)));
}

Answer RowsElsewhere::answer(const Question& question) const {
  Answer total;
  total.add_serialised(ask(question.serialised(), question.topic >= Topic::likelihood_scores));
  return total;
}

PassSums RowsElsewhere::pass(const PassRequest& request) const {
  PassSums total(request);
  total.add_serialised(ask(Question{Topic::likelihood, request.serialised()}.serialised(), false));
  return total;
}

Meat meat_of_cluster_sums(const std::vector<ClusterSums>& ways, const Grouping& grouping,
                          double correction, Job& job) {
  Meat meat;
  for (Index way = 0; way < length(ways); ++way) {
    const ClusterSums& sums = ways[way];
    // Pairs of clusters are seldom counted beforehand.
    const bool is_counted = way < length(grouping.cluster_counts);
    const double count = real(is_counted ? grouping.cluster_counts[way] : sums.count());
    add_way(MatrixView(sums.of(0), sums.count(), sums.width), way, length(ways),
            correction * count / (count - 1), meat, job);
  }
  return meat;
}

std::vector<double> triangle_of(const SymmetricMatrix& matrix) {
  std::vector<double> values;
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) values.push_back(matrix[i][j].hi);
  }
  return values;
}

SymmetricMatrix from_triangle(const double* values, Index size) {
  SymmetricMatrix matrix(size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) matrix[i][j] = {*values++};
  }
  return matrix;
}

}  // namespace linregc
