#include <stdint.h>

#ifdef __CUDACC__
#define MACRO_LOCAL __host__ __device__ static inline
#else
#define MACRO_LOCAL static inline
#endif
#ifndef MACRO_API
#define MACRO_API MACRO_LOCAL
#endif

// Shifts as on unbounded integers: a right shift rounds down, and any count is allowed.
MACRO_LOCAL int64_t NAME_shift_left(int64_t x, int64_t n) { return x * ((int64_t)1 << n); }

MACRO_LOCAL int64_t NAME_shift_right(int64_t x, int64_t n) {
    const int64_t shifted = (x < 0 ? ~x : x) >> (n < 63 ? n : 63);
    return x < 0 ? ~shifted : shifted;
}

MACRO_LOCAL int64_t NAME_low_bits(int64_t x, int64_t n) {
    return n < 63 ? x & (((int64_t)1 << n) - 1) : x;
}

MACRO_LOCAL int64_t NAME_bit_length(int64_t x) {
    int64_t length = 0;
    while (x >> length != 0) length++;
    return length;
}
