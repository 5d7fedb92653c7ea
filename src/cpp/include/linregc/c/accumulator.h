/* Least squares and the lasso in chunks. One thread at a time may change an accumulator. */
#pragma once

#include "linregc/c/lasso.h"
#include "linregc/c/least_squares.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

typedef struct linregc_accumulator linregc_accumulator;
/* An empty one if `state` is null and `size` is 0; otherwise the one that was exported. */
LINREGC_C_API linregc_status linregc_accumulator_create(const double* state, int64_t size,
                                                        linregc_accumulator** created,
                                                        linregc_message* message);
LINREGC_C_API void linregc_accumulator_free(linregc_accumulator* accumulator);

LINREGC_C_API linregc_status
linregc_accumulator_update(linregc_accumulator* accumulator, linregc_matrix X, linregc_matrix y,
                           const linregc_least_squares_options* options, linregc_message* message);
LINREGC_C_API linregc_status linregc_accumulator_merge(linregc_accumulator* accumulator,
                                                       const linregc_accumulator* other,
                                                       linregc_message* message);
/* Gives it other columns: each is one of its own by its number, or, for -1, all zero. */
LINREGC_C_API linregc_status linregc_accumulator_rearrange(linregc_accumulator* accumulator,
                                                           linregc_indices features,
                                                           linregc_indices targets,
                                                           linregc_message* message);

LINREGC_C_API linregc_status linregc_accumulator_solve(const linregc_accumulator* accumulator,
                                                       const linregc_least_squares_options* options,
                                                       linregc_fit* fit, linregc_message* message);
LINREGC_C_API linregc_status linregc_accumulator_lasso(const linregc_accumulator* accumulator,
                                                       const linregc_lasso_options* options,
                                                       linregc_fit* fit, linregc_message* message);

/* All three are 0 while it is empty. */
LINREGC_C_API int64_t linregc_accumulator_features(const linregc_accumulator* accumulator);
LINREGC_C_API int64_t linregc_accumulator_targets(const linregc_accumulator* accumulator);
LINREGC_C_API int64_t linregc_accumulator_n_samples(const linregc_accumulator* accumulator);
/* `size` gives the room in `state`, and gets the length. A null `state` asks for that alone. */
LINREGC_C_API linregc_status linregc_accumulator_export(const linregc_accumulator* accumulator,
                                                        double* state, int64_t* size,
                                                        linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
