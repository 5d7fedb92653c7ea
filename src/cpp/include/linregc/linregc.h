/* The C99 API. The C++ headers beside this one explain each option and result in full.
 *
 * Calls borrow their inputs and write to the caller's memory. None throws, prints or aborts, and
 * any may run on several threads at once. A null `options` means the defaults, and `message` may be
 * null too. Start each struct that has a `size` with its _init function, given sizeof the struct:
 * later versions only add fields at the end, and `size` tells them which an older program has. */
#pragma once

#include "linregc/c/accumulator.h"
#include "linregc/c/common.h"
#include "linregc/c/cross_validation.h"
#include "linregc/c/fit.h"
#include "linregc/c/glm.h"
#include "linregc/c/inference.h"
#include "linregc/c/iterative.h"
#include "linregc/c/iv.h"
#include "linregc/c/lasso.h"
#include "linregc/c/least_squares.h"
#include "linregc/c/logistic.h"
#include "linregc/c/many_fits.h"
#include "linregc/c/predict.h"
#include "linregc/c/robust.h"
#include "linregc/c/table.h"
