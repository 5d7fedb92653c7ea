/* The native tests' whole framework, for C and C++. */
#pragma once

#include <stdio.h> /* NOLINT(modernize-deprecated-headers) */

static int checks_passed = 0;
static int checks_failed = 0;

static inline void record_check(int holds, const char* text, int line) {
  if (holds != 0) {
    ++checks_passed;
  } else if (++checks_failed <= 20) {
    printf("line %d: %s\n", line, text);
  }
}

#define CHECK(condition) record_check((condition) ? 1 : 0, #condition, __LINE__)

static inline int report_checks(void) { /* NOLINT(modernize-redundant-void-arg) */
  printf("%d passed, %d failed\n", checks_passed, checks_failed);
  return checks_failed == 0 && checks_passed > 0 ? 0 : 1;
}
