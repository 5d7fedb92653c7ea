"""The C functions that a header may need. $name stands for the name of its own function."""

from __future__ import annotations

_FIND = """
/* The place of a key among sorted ones, or their count if it is not there. */
static inline size_t $name_find_{kind}({type} key, {type} const* keys, size_t count) {{
  size_t low = 0, high = {is_null} ? 0 : count;
  while (low < high) {{
    const size_t middle = low + (high - low) / 2;
    const int order = {order};
    if (order == 0) return middle;
    if (order < 0) high = middle; else low = middle + 1;
  }}
  return count;
}}
"""

HELPERS = {
    "find_text": _FIND.format(
        kind="text", type="const char*", is_null="!key", order="strcmp(key, keys[middle])"
    ),
    "find_number": _FIND.format(
        kind="number",
        type="double",
        is_null="isnan(key)",
        order="(key > keys[middle]) - (key < keys[middle])",
    ),
    "length": """
/* In characters of UTF-8. */
static inline double $name_length(const char* text) {
  double count = 0;
  if (!text) return NAN;
  for (; *text; ++text) count += (*text & 0xC0) != 0x80;
  return count;
}
""",
    "ends_with": """
static inline double $name_ends_with(const char* text, const char* end) {
  if (!text) return NAN;
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}
""",
    "date": """
/* The year, the month, the day of the month and the day of the year: parts 0 to 3. */
static inline double $name_date(double seconds, int part) {
  static const double before_month[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
  const double days = floor(seconds / 86400) + 719162; /* since the year 1 began */
  double past = floor(days / 365.2425) + 2, day = -1, is_leap, parts[4];
  int month = 11;
  if (!(fabs(days) < 1e9)) return NAN;
  while (day < 0) {
    past -= 1;
    day = days - (365 * past + floor(past / 4) - floor(past / 100) + floor(past / 400));
  }
  parts[0] = past + 1;
  is_leap = fmod(parts[0], 4) == 0 && (fmod(parts[0], 100) != 0 || fmod(parts[0], 400) == 0);
  while (day < before_month[month] + (month > 1 ? is_leap : 0)) --month;
  parts[1] = month + 1;
  parts[2] = day - before_month[month] - (month > 1 ? is_leap : 0) + 1;
  parts[3] = day + 1;
  return parts[part];
}
""",
    "cycle": """
/* The whole periods in a time, counted round a cycle of so many. */
static inline double $name_cycle(double seconds, double period, double count) {
  return floor(seconds / period) - count * floor(seconds / (period * count));
}
""",
}
