// The C API's tables and annotations.
#include "c_api/translate.hpp"

using namespace linregc;
using namespace linregc::c_api;

namespace {

Column column_of(const char* name, const linregc_column& from) {
  Column column;
  column.dtype = checked_dtype(name, from.dtype, Dtype::bit);
  column.epsilon = from.epsilon;
  for (const linregc_chunk& chunk : vector_of("chunks", from.chunks, from.count)) {
    column.chunks.push_back({chunk.data, chunk.rows, chunk.stride, chunk.valid, chunk.first_bit,
                             reinterpret_cast<const bool*>(chunk.missing)});
  }
  return column;
}

Column column_of(const char* name, const linregc_matrix& vector) {
  if (vector.cols != 1) throw InputError(std::string(name) + " must have one column");
  const linregc_chunk chunk{vector.data, vector.rows, vector.row_stride};
  return column_of(name, linregc_column{vector.dtype, &chunk, 1});
}

template <class Make>
linregc_status add(linregc_table* table, linregc_message* message, const Make& make_part) {
  return guarded(message, [&] { required("table", table)->table.add(make_part()); });
}

}  // namespace

linregc_status linregc_table_create(int64_t rows, linregc_table** created,
                                    linregc_message* message) {
  return guarded(message, [&] {
    linregc_table*& out = *required("created", created);
    out = new linregc_table{Table(rows)};
  });
}

void linregc_table_free(linregc_table* table) { delete table; }

linregc_status linregc_table_add_column(linregc_table* table, linregc_column column,
                                        linregc_message* message) {
  return add(table, message, [&] { return column_of("column", column); });
}

linregc_status linregc_table_add_factor(linregc_table* table, linregc_column codes, int64_t levels,
                                        int64_t base, linregc_message* message) {
  return add(table, message, [&] { return factor(column_of("codes", codes), levels, base); });
}

linregc_status linregc_table_add_dummies(linregc_table* table, linregc_column codes,
                                         linregc_indices dummy_of_code, int64_t dummies,
                                         const linregc_column* multipliers, int64_t count,
                                         linregc_message* message) {
  return add(table, message, [&] {
    Factor made{column_of("codes", codes), vector_of("dummy_of_code", dummy_of_code), dummies};
    for (const linregc_column& column : vector_of("multipliers", multipliers, count))
      made.multipliers.push_back(column_of("multipliers", column));
    return made;
  });
}

linregc_status linregc_table_add_csr(linregc_table* table, int64_t cols, linregc_matrix starts,
                                     linregc_matrix indices, linregc_matrix values,
                                     linregc_message* message) {
  return add(table, message, [&] {
    return Csr{cols, column_of("starts", starts), column_of("indices", indices),
               column_of("values", values)};
  });
}

linregc_matrix linregc_table_view(const linregc_table* table) {
  const MatrixView view = table == nullptr ? MatrixView() : table->table.view();
  return {table, LINREGC_TABLE, view.rows, view.cols, 0, 0};
}

void linregc_annotation_init(linregc_annotation* annotation, size_t size) {
  initialise(annotation, size, {});
}

linregc_matrix linregc_annotated(const linregc_annotation* annotation) {
  const linregc_matrix matrix = annotation == nullptr ? linregc_matrix{} : annotation->matrix;
  return {annotation, LINREGC_ANNOTATED, matrix.rows, matrix.cols, 0, 0};
}

linregc_status linregc_missing_rows(const linregc_matrix* matrices, int64_t count,
                                    const linregc_run_options* options, int64_t* rows,
                                    int64_t* found, linregc_message* message) {
  return guarded(message, [&] {
    std::vector<MatrixView> views;
    for (const linregc_matrix& matrix : vector_of("matrices", matrices, count))
      views.push_back(view_of("matrices", matrix));
    const std::vector<Index> missing = missing_rows(views, CallOptions(options));
    *required("found", found) = static_cast<Index>(missing.size());
    copy_to(rows, missing);
  });
}

linregc_status linregc_count_codes(linregc_matrix column, int64_t codes,
                                   linregc_matrix sample_weight, const linregc_run_options* options,
                                   int64_t* out, linregc_message* message) {
  return guarded(message, [&] {
    copy_to(required("out", out),
            count_codes(view_of("column", column), codes, view_of("sample_weight", sample_weight),
                        CallOptions(options)));
  });
}
