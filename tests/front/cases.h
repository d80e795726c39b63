// What the programs in as_c/ and dialect/ are written with. Each defines run(), which gets an empty log and a 1 that
// no compiler can see.
//
// Those in as_c/ are also compiled as C, and must log the same values both ways. Those in dialect/ log each value
// beside the one that it should have.
#ifndef WEFT_TESTS_FRONT_CASES_H
#define WEFT_TESTS_FRONT_CASES_H

#include <stdint.h>

enum { LOG_CAPACITY = 8192 };

typedef struct {
    int64_t line, value;
} log_entry;

typedef struct {
    int64_t count;
    log_entry entries[LOG_CAPACITY];
} case_log;

#ifdef __WEFT__
static inline int64_t bits_of(double x) { return as<long>(x); }
#else
static inline int64_t bits_of(double x) {
    int64_t bits;
    __builtin_memcpy(&bits, &x, sizeof bits);
    return bits;
}
#endif

static inline void record(case_log *out, int line, int64_t value) {
    out->entries[out->count++] = (log_entry){line, value};
}

static inline void record_text(case_log *out, int line, const char *text) {
    do record(out, line, *text);
    while (*text++);
}

#define SPELL(...) #__VA_ARGS__
#define SEE(...) record(out, __LINE__, (int64_t)(__VA_ARGS__))
#define SEE_REAL(...) record(out, __LINE__, bits_of(__VA_ARGS__))
#define SEE_EXPANSION(...) record_text(out, __LINE__, SPELL(__VA_ARGS__))
#define EXPECT(expected, ...) (SEE_REAL(__VA_ARGS__), SEE_REAL(expected))
#define EXPECT_TYPE(type, ...) EXPECT(1, _Generic((__VA_ARGS__), type : 1, default : 0))

#ifdef __WEFT__
kernel void run_case(case_log *out, int one) { run(out, one); }
#endif

#endif
