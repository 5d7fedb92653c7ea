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

// One of a sparse matrix's arrays, of at least `count` values.
ColumnReader array_reader(const Column& column, Index count) {
  const Index size = column.chunks.size() == 1 ? column.chunks[0].rows : -1;
  if (size < count)
    throw InputError("the sparse matrix has arrays that are too short for its rows");
  return {column, size};
}

template <class T>
Column column_of(const std::vector<T>& values) {
  Column column;
  column.dtype = dtype_of<T>();
  column.chunks = {{values.data(), length(values)}};
  return column;
}

// Whether each row's indices ascend, and are within the width.
bool is_in_order(const kernels::SparseBlock& block, Index width) {
  const std::int32_t* columns = block.columns;
  const Index entries = block.starts[block.rows];
  const auto limit = static_cast<std::uint32_t>(width);
  int outside = 0;
  for (Index at = 0; at < entries; ++at)
    outside |= static_cast<std::uint32_t>(columns[at]) >= limit ? 1 : 0;
  Index falls = 0;  // other than from one row to the next
  for (Index at = 1; at < entries; ++at) falls += columns[at - 1] >= columns[at] ? 1 : 0;
  for (Index i = 0; i < block.rows; ++i) {
    const Index at = block.starts[i];
    if (at > 0 && at < block.starts[i + 1]) falls -= columns[at - 1] >= columns[at] ? 1 : 0;
  }
  return outside == 0 && falls == 0;
}

[[noreturn]] void refuse_code(double code, Index row, Index levels) {
  throw InputError("a factor has the code " + format_number(code, 15) + " at row " +
                   std::to_string(row) + ", but only " + count_of(levels, "level"));
}

}  // namespace

void NumberPart::read(const RowSpan& rows, Index /*col*/, Index /*cols*/, double* out,
                      bool low) const {
  if (low && low_values) {
    low_values->read(rows, out);
  } else {
    values.read(rows, out, low);
  }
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
  width = factor.dummies * entries_in_row();
}

template <class Visit>
void FactorPart::for_each_entry(const RowSpan& rows, bool low, const Visit& visit) const {
  Values found;
  Values multiplier;
  codes.read(rows, found.data());
  const Index each = entries_in_row();
  const Index* dummies = dummy_of_code.data();
  const Index levels = length(dummy_of_code);
  const Index count = rows.count;
  if (multipliers.empty()) std::fill_n(multiplier.begin(), count, low ? 0 : 1);
  for (Index k = 0; k < each; ++k) {
    if (!multipliers.empty()) multipliers[k].read(rows, multiplier.data(), low);
    for (Index i = 0; i < count; ++i) {
      if (found[i] >= real(levels)) refuse_code(found[i], rows[i], levels);
      const Index dummy = found[i] >= 0 ? dummies[static_cast<Index>(found[i])] : Factor::kUnknown;
      const double value = multiplier[i];
      if (dummy == Factor::kUnknown || (value * 0 != 0 && dummy < 0)) {
        visit(i, k, dummy == Factor::kUnknown ? kNaN : value);
      } else {
        visit(i, (dummy * each) + k, value);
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
    if (feature >= 0) out[i] += feature < width ? value * coef[feature] : value;
  });
}

void FactorPart::count_entries(const RowSpan& rows, Index* room) const {
  std::for_each_n(room, rows.count, [each = entries_in_row()](Index& count) { count += each; });
}

CsrPart::CsrPart(const Csr& given, Index rows)
    : width(given.cols),
      epsilon(std::max(
          {given.values.epsilon, epsilon_of(std::min(given.values.dtype, Dtype::bit)), kEpsilon})) {
  require_option(width >= 0 && width <= kMaxFeatures, "the sparse matrix's number of columns",
                 real(width), "from 0 to 2**31 - 1");
  borrow(given, rows);
  SparseBuffer buffer;
  for (Index row = 0; row < rows; row += kBlockRows) {
    if (is_in_order(block(row, std::min(kBlockRows, rows - row), buffer), width)) continue;
    sorted_ = std::make_shared<SparseBuffer>(in_order(rows));
    borrow({width, column_of(sorted_->starts), column_of(sorted_->columns),
            column_of(sorted_->values)},
           rows);
    break;
  }
}

void CsrPart::borrow(const Csr& given, Index rows) {
  starts_ = array_reader(given.starts, rows + 1);
  double last = 0;
  Values found;
  for (Index row = 0; row <= rows; row += kBlockRows) {
    const Index count = std::min(kBlockRows, rows + 1 - row);
    starts_.read({row, count}, found.data());
    for (Index i = 0; i < count; last = found[i++]) {
      const bool is_valid = found[i] >= last && found[i] < 0x1p53;
      if (!is_valid)
        throw InputError("the sparse matrix's row starts are negative, or fall, at row " +
                         std::to_string(row + i));
    }
  }
  entries_ = static_cast<Index>(last);
  indices_ = array_reader(given.indices, entries_);
  values_ = array_reader(given.values, entries_);
  columns_ = indices_.in_place<std::int32_t>({0, entries_});
}

// Sorts each row's entries, and adds up those of the same column.
SparseBuffer CsrPart::in_order(Index rows) const {
  SparseBuffer sorted{{0}};
  sorted.starts.reserve(rows + 1);
  sorted.columns.reserve(entries_);
  sorted.values.reserve(entries_);
  SparseBuffer buffer;
  std::vector<std::pair<std::int32_t, Index>> places;
  for (Index i = 0; i < rows; ++i) {
    const kernels::SparseBlock row = block(i, 1, buffer);
    places.resize(row.starts[1]);
    for (Index at = 0; at < row.starts[1]; ++at) places[at] = {row.columns[at], at};
    std::sort(places.begin(), places.end());
    for (const auto& [column, at] : places) {
      if (column < 0 || column >= width) {
        double index = 0;
        const Index first = read_starts(i, 0, buffer.starts.data());
        indices_.read({std::min(first + at, entries_ - 1), 1}, &index);
        throw InputError("the sparse matrix has the column index " + format_number(index, 15) +
                         ", outside its " + count_of(width, "column"));
      }
      if (length(sorted.columns) > sorted.starts.back() && sorted.columns.back() == column) {
        sorted.values.back() += row.values[at];
        continue;
      }
      sorted.columns.push_back(column);
      sorted.values.push_back(row.values[at]);
    }
    sorted.starts.push_back(length(sorted.columns));
  }
  return sorted;
}

// The caller may be writing to them, so they are held in order and among the entries.
Index CsrPart::read_starts(Index row, Index count, Index* out) const {
  std::array<double, kBlockRows + 1> found;
  starts_.read({row, count + 1}, found.data());
  const double end = real(entries_);
  const auto at = [&](Index i) {
    return found[i] >= 0 && found[i] < end ? static_cast<Index>(found[i]) : entries_;
  };
  const Index first = at(0);
  for (Index i = 0, last = 0; i <= count; ++i) out[i] = last = std::max(last, at(i) - first);
  return first;
}

// `room` is for as many numbers. An index that is out of range becomes -1.
void CsrPart::read_columns(const RowSpan& entries, double* room, std::int32_t* out) const {
  indices_.read(entries, room);
  std::transform(room, room + entries.count, out, [end = real(width)](double index) {
    return static_cast<std::int32_t>(index >= 0 && index < end ? index : -1);
  });
}

kernels::SparseBlock CsrPart::block(Index row, Index count, SparseBuffer& buffer) const {
  buffer.starts.resize(count + 1);
  const Index first = read_starts(row, count, buffer.starts.data());
  const RowSpan entries{first, buffer.starts[count]};
  kernels::SparseBlock block{count, buffer.starts.data(),
                             columns_ == nullptr ? nullptr : columns_ + first,
                             values_.in_place(entries), static_cast<std::uint32_t>(width - 1)};
  if (block.columns == nullptr || block.values == nullptr) buffer.make_room(entries.count);
  if (block.columns == nullptr) {
    read_columns(entries, buffer.values.data(), buffer.columns.data());
    block.columns = buffer.columns.data();
  }
  if (block.values == nullptr) {
    values_.read(entries, buffer.values.data());
    block.values = buffer.values.data();
  }
  return block;
}

// Writes where each row's entries begin, and how many they are. Both are held among the entries.
void CsrPart::read_extents(const RowSpan& rows, Index* firsts, Index* counts) const {
  std::array<double, kBlockRows> begins;
  std::array<double, kBlockRows> ends;
  for (Index i = 0; i < rows.count; ++i) firsts[i] = rows[i] + 1;
  starts_.read(rows, begins.data());
  starts_.read({0, rows.count, firsts}, ends.data());
  const auto held = [&](double at) {
    return at >= 0 && at < real(entries_) ? static_cast<Index>(at) : entries_;
  };
  for (Index i = 0; i < rows.count; ++i) {
    firsts[i] = held(begins[i]);
    counts[i] = std::max<Index>(0, held(ends[i]) - firsts[i]);
  }
}

kernels::SparseBlock CsrPart::block(const RowSpan& rows, SparseBuffer& buffer) const {
  if (rows.list == nullptr) return block(rows.first, rows.count, buffer);
  std::array<Index, kBlockRows> firsts;
  buffer.starts.assign(rows.count + 1, 0);
  read_extents(rows, firsts.data(), buffer.starts.data() + 1);
  std::partial_sum(buffer.starts.begin(), buffer.starts.end(), buffer.starts.begin());
  const Index total = buffer.starts.back();
  buffer.make_room(total);
  buffer.places.resize(total);
  for (Index i = 0; i < rows.count; ++i)
    std::iota(buffer.places.begin() + buffer.starts[i],
              buffer.places.begin() + buffer.starts[i + 1], firsts[i]);
  for (Index at = 0; at < total; at += kBlockRows) {
    const RowSpan entries{0, std::min(kBlockRows, total - at), &buffer.places[at]};
    read_columns(entries, &buffer.values[at], &buffer.columns[at]);
    values_.read(entries, &buffer.values[at]);
  }
  return {rows.count, buffer.starts.data(), buffer.columns.data(), buffer.values.data(),
          static_cast<std::uint32_t>(width - 1)};
}

void CsrPart::read(const RowSpan& rows, Index col, Index cols, double* out, bool low) const {
  const Index height = rows.count;
  std::fill_n(out, cols * height, 0.0);
  if (low) return;
  SparseBuffer buffer;
  const kernels::SparseBlock found = block(rows, buffer);
  for (Index i = 0; i < found.rows; ++i) {
    const std::int32_t* end = found.columns + found.starts[i + 1];
    const std::int32_t* at = found.columns + found.starts[i];
    // In a row that has every column so far, there is no need to search.
    at = col < end - at && at[col] == col ? at + col : std::lower_bound(at, end, col);
    for (; at < end; ++at) {
      const auto place = static_cast<std::size_t>(*at - col);
      if (place >= static_cast<std::size_t>(cols)) break;
      out[(place * height) + i] = found.values[at - found.columns];
    }
  }
}

void CsrPart::multiply(const RowSpan& rows, const double* coef, double* out) const {
  SparseBuffer buffer;
  kernels::active<kernels::SparseKernels>().multiply(block(rows, buffer), coef, out);
}

void CsrPart::count_entries(const RowSpan& rows, Index* room) const {
  std::array<Index, kBlockRows> firsts;
  std::array<Index, kBlockRows> counts;
  read_extents(rows, firsts.data(), counts.data());
  for (Index i = 0; i < rows.count; ++i) room[i] += counts[i];
}

template <class Visit>
void CsrPart::for_each_entry(const RowSpan& rows, bool /*low*/, const Visit& visit) const {
  SparseBuffer buffer;
  const kernels::SparseBlock found = block(rows, buffer);
  for (Index i = 0; i < found.rows; ++i) {
    for (Index at = found.starts[i]; at < found.starts[i + 1]; ++at)
      visit(i, std::clamp<Index>(found.columns[at], 0, width - 1), found.values[at]);
  }
}

void Layout::add(Part part) {
  const Index width = std::visit([](const auto& kind) { return kind.width; }, part);
  if (cols() + width > kMaxFeatures) throw InputError("the table has more than 2**31 - 1 features");
  if (const auto* number = std::get_if<NumberPart>(&part)) {
    has_low_parts =
        has_low_parts || number->low_values || is_64_bit_integer(number->values.dtype());
  } else {
    sparse_columns += width;
  }
  if (const auto* factor = std::get_if<FactorPart>(&part)) {
    if (factor->entries_in_row() == 1 && width > widest_factor.count)
      widest_factor = {cols(), width};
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
  const std::vector<ColumnReader>& multipliers = std::get<FactorPart>(part).multipliers;
  if (multipliers.empty()) return 0;
  return std::max(kEpsilon,
                  multipliers[(col - firsts_[part_of(col)]) % length(multipliers)].epsilon());
}

bool Layout::find_in_place(const RowSpan& span, Index col, Index count, const double** out) const {
  for (Index j = 0, p = part_of(col); j < count; ++j, ++p) {
    out[j] = in_place(p, span);
    if (out[j] == nullptr) return false;
  }
  return true;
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
  Index p = span.list == nullptr ? leading_matrix.cols : 0;
  if (p > 0) {
    kernels::active<kernels::PredictKernels>().add_products(leading_matrix, span.first, span.count,
                                                            coef, out);
  }
  while (p < length(parts_)) {
    std::array<const double*, 32> columns;
    Index found = 0;
    for (; found < std::min<Index>(columns.size(), length(parts_) - p); ++found) {
      columns[found] = in_place(p + found, span);
      if (columns[found] == nullptr) break;
    }
    const double* part_coef = coef + firsts_[p];
    kernels::active<kernels::PredictKernels>().add_columns(columns.data(), found, span.count,
                                                           part_coef, out);
    for (Index done = 0; found == 0 && done < span.count; done += kBlockRows) {
      std::visit(
          [&](const auto& part) {
            part.multiply(span.part(done, kBlockRows), part_coef, out + done);
          },
          parts_[p]);
    }
    p += std::max<Index>(found, 1);
  }
}

kernels::SparseBlock Layout::read_sparse(const RowSpan& span, SparseBuffer& buffer) const {
  if (const auto* csr = std::get_if<CsrPart>(parts_.data()); csr != nullptr && parts_.size() == 1)
    return csr->block(span, buffer);
  const auto for_each_sparse = [&](const auto& visit) {
    for (Index p = 0; p < length(parts_); ++p) {
      if (const auto* factor = std::get_if<FactorPart>(&parts_[p])) visit(*factor, firsts_[p]);
      if (const auto* csr = std::get_if<CsrPart>(&parts_[p])) visit(*csr, firsts_[p]);
    }
  };
  // Each row gets room for as many entries as it may have, and the gaps, which have the column -1,
  // are then closed. Neither step branches on a base level, which the CPU could not foresee.
  std::array<Index, kBlockRows + 1> room{};
  for_each_sparse([&](const auto& part, Index /*first*/) { part.count_entries(span, &room[1]); });
  std::partial_sum(room.begin(), room.begin() + span.count + 1, room.begin());
  buffer.make_room(room[span.count]);
  std::int32_t* columns = buffer.columns.data();
  double* values = buffer.values.data();
  std::fill_n(columns, room[span.count], -1);
  std::array<Index, kBlockRows + 1> next = room;
  for_each_sparse([&](const auto& part, Index first) {
    if (part.width == 0) return;
    part.for_each_entry(
        span, false, [&, first, columns, values](Index i, Index feature, double value) {
          const Index at = next[i];
          if (at == room[i + 1]) return;  // the caller is writing to the row starts
          columns[at] =
              static_cast<std::int32_t>(first + feature) | -static_cast<std::int32_t>(feature < 0);
          values[at] = value;
          next[i] = at + 1;
        });
  });
  buffer.starts.resize(span.count + 1);
  Index end = 0;
  for (Index i = 0; i < span.count; ++i) {
    buffer.starts[i] = end;
    for (Index at = room[i]; at < room[i + 1]; ++at) {
      const std::int32_t column = columns[at];
      columns[end] = column;
      values[end] = values[at];
      end += column >= 0 ? 1 : 0;
    }
  }
  buffer.starts[span.count] = end;
  return {span.count, buffer.starts.data(), columns, values,
          static_cast<std::uint32_t>(cols() - 1)};
}

}  // namespace linregc
