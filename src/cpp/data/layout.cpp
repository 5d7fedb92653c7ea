#include "data/layout.hpp"

#include <array>
#include <numeric>

#include "kernels/predict.hpp"
#include "runtime/messages.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;
using Values = std::array<double, kBlockRows>;

constexpr Index kMaxFeatures = std::numeric_limits<std::int32_t>::max();

// Calls visit(position, value) for each of the column's first `count` values.
template <class Visit>
void for_each_value(const Column& column, Index count, const Visit& visit) {
  const Index size = column.chunks.size() == 1 ? column.chunks[0].rows : -1;
  if (size < count)
    throw InputError("the sparse matrix has arrays that are too short for its rows");
  const ColumnReader reader(column, size);
  Values values;
  for (Index first = 0; first < count; first += kBlockRows) {
    const Index rows = std::min(kBlockRows, count - first);
    reader.read({first, rows}, values.data());
    for (Index i = 0; i < rows; ++i) visit(first + i, values[i]);
  }
}

template <class T>
const T* borrowed(const Column& column, Index count) {
  const bool fits = column.dtype == dtype_of<T>() && column.chunks.size() == 1 &&
                    column.chunks[0].stride == 1 && column.chunks[0].rows >= count &&
                    column.chunks[0].valid == nullptr && column.chunks[0].missing == nullptr;
  return fits ? static_cast<const T*>(column.chunks[0].data) : nullptr;
}

[[noreturn]] void refuse_index(double index, Index width) {
  throw InputError("the sparse matrix has the column index " + format_number(index, 15) +
                   ", outside its " + count_of(width, "column"));
}

// Sorts each row's entries, and adds up those of the same column.
void put_in_order(CsrPart& part) {
  SparseBuffer sorted{{0}};
  std::vector<std::pair<std::int32_t, double>> row;
  for (Index i = 0; i + 1 < length(part.starts); ++i) {
    row.clear();
    for (Index at = part.starts[i]; at < part.starts[i + 1]; ++at)
      row.emplace_back(part.columns[at], part.values[at]);
    std::stable_sort(row.begin(), row.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& [column, value] : row) {
      if (column < 0 || column >= part.width) refuse_index(column, part.width);
      if (length(sorted.columns) > sorted.starts.back() && sorted.columns.back() == column) {
        sorted.values.back() += value;
        continue;
      }
      sorted.columns.push_back(column);
      sorted.values.push_back(value);
    }
    sorted.starts.push_back(length(sorted.columns));
  }
  part.starts = std::move(sorted.starts);
  *part.copies = std::move(sorted);
  part.columns = part.copies->columns.data();
  part.values = part.copies->values.data();
}

}  // namespace

void NumberPart::read(const RowSpan& rows, Index /*col*/, Index /*cols*/, double* out,
                      bool low) const {
  values.read(rows, out, low);
}

void NumberPart::multiply(const RowSpan& rows, const double* coef, double* out) const {
  Values copy;
  const double* column = copy.data();
  values.read(rows, copy.data());
  kernels::active<kernels::PredictKernels>().add_columns(&column, 1, rows.count, coef, out);
}

FactorPart::FactorPart(Factor factor, Index rows)
    : codes(std::move(factor.codes), rows), dummy_of_code(std::move(factor.dummy_of_code)) {
  const auto is_valid = [&](Index dummy) {
    return dummy >= Factor::kUnknown && dummy < factor.dummies;
  };
  if (factor.dummies < 0 || factor.dummies > kMaxFeatures ||
      !std::all_of(dummy_of_code.begin(), dummy_of_code.end(), is_valid))
    throw InputError("a factor gives a code a dummy that it does not have");
  for (Column& column : factor.multipliers) multipliers.emplace_back(std::move(column), rows);
  width = factor.dummies * entries_in(0);
}

template <class Visit>
void FactorPart::for_each_entry(const RowSpan& rows, bool low, const Visit& visit) const {
  Values found;
  Values by;
  codes.read(rows, found.data());
  const Index each = entries_in(0);
  for (Index k = 0; k < each; ++k) {
    if (!multipliers.empty()) multipliers[k].read(rows, by.data(), low);
    for (Index i = 0; i < rows.count; ++i) {
      if (found[i] >= real(length(dummy_of_code))) {
        throw InputError("a factor has the code " + format_number(found[i], 15) + " at row " +
                         std::to_string(rows[i]) + ", but only " +
                         count_of(length(dummy_of_code), "level"));
      }
      const Index dummy =
          found[i] >= 0 ? dummy_of_code[static_cast<Index>(found[i])] : Factor::kUnknown;
      const double one = low ? 0 : 1;
      const double value = multipliers.empty() ? one : by[i];
      if (dummy >= 0) {
        visit(i, (dummy * each) + k, value);
      } else if (dummy == Factor::kUnknown || value * 0 != 0) {
        visit(i, k, dummy == Factor::kUnknown ? kNaN : value);
      }
    }
  }
}

void FactorPart::read(const RowSpan& rows, Index col, Index cols, double* out, bool low) const {
  std::fill_n(out, cols * rows.count, 0.0);
  for_each_entry(rows, low, [&](Index i, Index feature, double value) {
    if (feature >= col && feature < col + cols) out[((feature - col) * rows.count) + i] = value;
  });
}

void FactorPart::multiply(const RowSpan& rows, const double* coef, double* out) const {
  for_each_entry(rows, false, [&](Index i, Index feature, double value) {
    out[i] += feature < width ? value * coef[feature] : value;
  });
}

void FactorPart::append(const RowSpan& rows, Index first, Index* next, SparseBuffer& buffer) const {
  for_each_entry(rows, false, [&](Index i, Index feature, double value) {
    if (feature >= width) return;
    buffer.columns[next[i]] = static_cast<std::int32_t>(first + feature);
    buffer.values[next[i]++] = value;
  });
}

CsrPart::CsrPart(const Csr& given, Index rows)
    : width(given.cols),
      epsilon(std::max(
          {given.values.epsilon, epsilon_of(std::min(given.values.dtype, Dtype::bit)), kEpsilon})) {
  require_option(width >= 0 && width <= kMaxFeatures, "the sparse matrix's number of columns",
                 real(width), "from 0 to 2**31 - 1");
  for_each_value(given.starts, rows + 1, [&](Index row, double start) {
    if (!(start >= (row == 0 ? 0 : real(starts.back())) && start < 0x1p53))
      throw InputError("the sparse matrix's row starts are negative, or fall, at row " +
                       std::to_string(row));
    starts.push_back(static_cast<Index>(start));
  });
  const Index entries = starts.back();
  columns = borrowed<std::int32_t>(given.indices, entries);
  if (columns == nullptr) {
    for_each_value(given.indices, entries, [&](Index /*at*/, double index) {
      if (!(index >= 0 && index < real(width))) refuse_index(index, width);
      copies->columns.push_back(static_cast<std::int32_t>(index));
    });
    columns = copies->columns.data();
  }
  values = borrowed<double>(given.values, entries);
  if (values == nullptr) {
    for_each_value(given.values, entries,
                   [&](Index /*at*/, double value) { copies->values.push_back(value); });
    values = copies->values.data();
  }
  for (Index i = 0; i < rows; ++i) {
    const Index first = starts[i];
    const Index last = starts[i + 1] - 1;
    int disorder = last >= first && (columns[first] < 0 || columns[last] >= width) ? 1 : 0;
    for (Index at = first; at < last; ++at) disorder |= columns[at] >= columns[at + 1] ? 1 : 0;
    if (disorder == 0) continue;
    put_in_order(*this);
    break;
  }
}

kernels::SparseBlock CsrPart::block(Index row, Index count) const {
  return {count, &starts[row], columns, values, static_cast<std::uint32_t>(width - 1)};
}

void CsrPart::read(const RowSpan& rows, Index col, Index cols, double* out, bool low) const {
  std::fill_n(out, cols * rows.count, 0.0);
  for (Index i = 0; i < rows.count && !low; ++i) {
    const std::int32_t* end = columns + starts[rows[i] + 1];
    const std::int32_t* at = columns + starts[rows[i]];
    for (at = col == 0 ? at : std::lower_bound(at, end, col); at < end; ++at) {
      const Index place = *at - col;
      if (place < 0 || place >= cols) break;
      out[(place * rows.count) + i] = values[at - columns];
    }
  }
}

void CsrPart::multiply(const RowSpan& rows, const double* coef, double* out) const {
  const auto add = kernels::active<kernels::SparseKernels>().multiply;
  if (rows.list == nullptr) return add(block(rows.first, rows.count), coef, out);
  for (Index i = 0; i < rows.count; ++i) add(block(rows[i], 1), coef, out + i);
}

void CsrPart::append(const RowSpan& rows, Index first, Index* next, SparseBuffer& buffer) const {
  for (Index i = 0; i < rows.count; ++i) {
    for (Index at = starts[rows[i]]; at < starts[rows[i] + 1]; ++at) {
      buffer.columns[next[i]] =
          static_cast<std::int32_t>(first + std::clamp<Index>(columns[at], 0, width - 1));
      buffer.values[next[i]++] = values[at];
    }
  }
}

void Layout::add(Part part) {
  const Index width = std::visit([](const auto& kind) { return kind.width; }, part);
  if (cols() + width > kMaxFeatures) throw InputError("the table has more than 2**31 - 1 features");
  if (const auto* number = std::get_if<NumberPart>(&part)) {
    has_64_bit_integers = has_64_bit_integers || is_64_bit_integer(number->values.dtype());
  } else {
    sparse_columns += width;
  }
  if (const auto* factor = std::get_if<FactorPart>(&part)) {
    const std::vector<Index>& dummies = factor->dummy_of_code;
    has_every_level =
        has_every_level || (factor->multipliers.empty() &&
                            std::count(dummies.begin(), dummies.end(), Factor::kBase) == 0);
  }
  has_csr = has_csr || std::holds_alternative<CsrPart>(part);
  parts_.push_back(std::move(part));
  firsts_.push_back(cols() + width);
}

double Layout::epsilon(Index col) const {
  const Part& part = parts_[part_of(col)];
  if (const auto* number = std::get_if<NumberPart>(&part)) return number->values.epsilon();
  if (const auto* csr = std::get_if<CsrPart>(&part)) return csr->epsilon;
  const std::vector<ColumnReader>& by = std::get<FactorPart>(part).multipliers;
  if (by.empty()) return 0;
  return std::max(kEpsilon, by[(col - firsts_[part_of(col)]) % length(by)].epsilon());
}

void Layout::read(const RowSpan& span, Index col, Index count, double* out, bool low) const {
  for (Index p = part_of(col); count > 0; ++p) {
    const Index taken = std::min(count, firsts_[p + 1] - col);
    if (taken == 0) continue;
    if (const double* column = low ? nullptr : in_place(p, span)) {
      std::copy_n(column, span.count, out);
    } else {
      std::visit([&](const auto& part) { part.read(span, col - firsts_[p], taken, out, low); },
                 parts_[p]);
    }
    col += taken;
    count -= taken;
    out += taken * span.count;
  }
}

void Layout::multiply(const RowSpan& span, const double* coef, double* out) const {
  for (Index p = 0; p < length(parts_);) {
    std::array<const double*, 32> columns;
    Index found = 0;
    for (; found < std::min<Index>(columns.size(), length(parts_) - p); ++found) {
      columns[found] = in_place(p + found, span);
      if (columns[found] == nullptr) break;
    }
    const double* by = coef + firsts_[p];
    kernels::active<kernels::PredictKernels>().add_columns(columns.data(), found, span.count, by,
                                                           out);
    for (Index done = 0; found == 0 && done < span.count; done += kBlockRows) {
      std::visit(
          [&](const auto& part) { part.multiply(span.part(done, kBlockRows), by, out + done); },
          parts_[p]);
    }
    p += std::max<Index>(found, 1);
  }
}

kernels::SparseBlock Layout::read_sparse(const RowSpan& span, SparseBuffer& buffer) const {
  if (const auto* csr = std::get_if<CsrPart>(parts_.data());
      csr != nullptr && parts_.size() == 1 && span.list == nullptr)
    return csr->block(span.first, span.count);
  const auto for_each_sparse = [&](const auto& visit) {
    for (Index p = 0; p < length(parts_); ++p) {
      if (const auto* factor = std::get_if<FactorPart>(&parts_[p])) visit(*factor, firsts_[p]);
      if (const auto* csr = std::get_if<CsrPart>(&parts_[p])) visit(*csr, firsts_[p]);
    }
  };
  // Each row gets room for as many entries as it may have, and the gaps are then closed.
  std::array<Index, kBlockRows + 1> room{};
  for_each_sparse([&](const auto& part, Index /*first*/) {
    for (Index i = 0; i < span.count; ++i) room[i + 1] += part.entries_in(span[i]);
  });
  std::partial_sum(room.begin(), room.begin() + span.count + 1, room.begin());
  buffer.columns.resize(std::max(length(buffer.columns), room[span.count]));
  buffer.values.resize(buffer.columns.size());
  std::array<Index, kBlockRows + 1> next = room;
  for_each_sparse(
      [&](const auto& part, Index first) { part.append(span, first, next.data(), buffer); });
  buffer.starts.resize(span.count + 1);
  Index end = 0;
  for (Index i = 0; i < span.count; ++i) {
    buffer.starts[i] = end;
    for (Index at = room[i]; at < next[i]; ++at, ++end) {
      buffer.columns[end] = buffer.columns[at];
      buffer.values[end] = buffer.values[at];
    }
  }
  buffer.starts[span.count] = end;
  return {span.count, buffer.starts.data(), buffer.columns.data(), buffer.values.data(),
          static_cast<std::uint32_t>(cols() - 1)};
}

}  // namespace linregc
