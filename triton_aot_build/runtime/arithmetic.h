/* What generated code computes with: Python's integer operators in checked 64 bits, and narrow floats. */
#ifndef TRITON_AOT_ARITHMETIC_H
#define TRITON_AOT_ARITHMETIC_H

#include <string.h>

#include "tables.h"

/* Python's `and` and `or` give one of their operands. */
#define TAOT_AND(a, b) (taot_int(a) != 0 ? taot_int(b) : 0)
#define TAOT_OR(a, b) (__extension__(taot_int(a) ?: taot_int(b)))

/* Keeps a comparison's result a plain integer, which compilers have no warnings about. */
static inline int64_t taot_int(int64_t a) { return a; }

static inline int64_t taot_fault(taot_env *env, const char *fault) {
    if (!env->fault) env->fault = fault;
    return 0;
}

static inline int64_t taot_fail(taot_env *env) { return taot_fault(env, "has no value for these arguments"); }

static inline int64_t taot_overflow(taot_env *env) { return taot_fault(env, "overflows 64 bits"); }

static inline int64_t taot_unsigned(taot_env *env, uint64_t a) {
    return a > (uint64_t)INT64_MAX ? taot_overflow(env) : (int64_t)a;
}

static inline int64_t taot_add(taot_env *env, int64_t a, int64_t b) {
    return __builtin_add_overflow(a, b, &a) ? taot_overflow(env) : a;
}

static inline int64_t taot_subtract(taot_env *env, int64_t a, int64_t b) {
    return __builtin_sub_overflow(a, b, &a) ? taot_overflow(env) : a;
}

static inline int64_t taot_multiply(taot_env *env, int64_t a, int64_t b) {
    return __builtin_mul_overflow(a, b, &a) ? taot_overflow(env) : a;
}

static inline int64_t taot_modulo(taot_env *env, int64_t a, int64_t b) {
    if (b == 0) return taot_fault(env, "divides by zero");
    int64_t rest = b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline int64_t taot_floor_divide(taot_env *env, int64_t a, int64_t b) {
    if (b == 0) return taot_fault(env, "divides by zero");
    if (b == -1) return taot_subtract(env, 0, a);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* triton.cdiv's (a + b - 1) // b, without its large intermediate sum. */
static inline int64_t taot_cdiv(taot_env *env, int64_t a, int64_t b) {
    if (a == INT64_MIN) { /* a - 1 would overflow */
        return taot_floor_divide(env, a, b) + (taot_floor_divide(env, taot_modulo(env, a, b) - 1, b) + 1);
    }
    return taot_add(env, taot_floor_divide(env, a - 1, b), 1);
}

static inline int64_t taot_power(taot_env *env, int64_t base, int64_t exponent) {
    int64_t result = 1;
    if (exponent < 0) return taot_fault(env, "has a negative exponent");
    for (; exponent; exponent >>= 1) {
        if (exponent & 1) result = taot_multiply(env, result, base);
        if (exponent > 1) base = taot_multiply(env, base, base);
    }
    return result;
}

static inline int64_t taot_shift_right(taot_env *env, int64_t a, int64_t count) {
    return count < 0 ? taot_fault(env, "shifts by a negative count") : a >> (count > 63 ? 63 : count);
}

static inline int64_t taot_shift_left(taot_env *env, int64_t a, int64_t count) {
    int64_t result = count >= 0 && count < 64 ? (int64_t)((uint64_t)a << count) : 0;
    return taot_shift_right(env, result, count) == a ? result : taot_overflow(env);
}

static inline int64_t taot_next_power_of_2(taot_env *env, int64_t n) {
    return n <= 1 ? n == 1 : taot_shift_left(env, 1, 64 - __builtin_clzll((uint64_t)n - 1));
}

static inline int64_t taot_bit_length(taot_env *env, int64_t a) {
    (void)env;
    return a == 0 ? 0 : 64 - __builtin_clzll(a < 0 ? 0 - (uint64_t)a : (uint64_t)a);
}

/* Whether Python's math.log2(n) is exactly k. From k = 49 on, it is for neighbours of 2**k too: doubles between 32
   and 64 are 2**-47 apart. */
static inline bool taot_log2_rounds_to(int64_t n, int64_t k) {
    double power = (double)((uint64_t)1 << k), gap = (double)n - power;
    return (gap < 0 ? -gap : gap) * 281474976710656.0 < power * 0.6931471805599453;
}

static inline int64_t taot_floor_log2(taot_env *env, int64_t n) {
    if (n <= 0) return taot_fault(env, "takes the logarithm of a number under 1");
    int64_t above = taot_bit_length(env, n);
    return taot_log2_rounds_to(n, above) ? above : above - 1;
}

static inline int64_t taot_ceil_log2(taot_env *env, int64_t n) {
    int64_t below = taot_floor_log2(env, n);
    return taot_log2_rounds_to(n, below) ? below : below + 1;
}

static inline int64_t taot_abs(taot_env *env, int64_t a) { return a < 0 ? taot_subtract(env, 0, a) : a; }
static inline int64_t taot_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t taot_max(int64_t a, int64_t b) { return a > b ? a : b; }

static inline const triton_aot_tensor *taot_tensor(const taot_value *args, size_t index) {
    return (const triton_aot_tensor *)args[index].p;
}

static inline const void *taot_flag(bool set) {
    static const uint64_t zero_and_one[2] = {0, 1};
    return &zero_and_one[set];
}

/* An argument's facts: see taot_variant. */
static inline uint64_t taot_multiples(taot_value value) { return ~value.u & (value.u - 1) & 15; }
static inline uint64_t taot_is_one(taot_value value) { return value.u == 1 ? TAOT_IS_ONE : 0; }

static inline uint32_t taot_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Truncates, as the JIT's launcher does, but keeps a NaN a NaN. */
static inline uint64_t taot_to_bf16(float value) {
    uint32_t bits = taot_float_bits(value);
    return bits >> 16 | ((bits & 0x7fffffff) > 0x7f800000 ? 0x40u : 0);
}

/* Rounds to nearest, ties to even. */
static inline uint64_t taot_to_fp16(float value) {
    uint32_t bits = taot_float_bits(value), sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
    int exponent = (int)(magnitude >> 23) - 127;
    if (magnitude > 0x7f800000) return sign | 0x7e00;
    if (exponent > 15) return sign | 0x7c00;
    if (exponent < -25) return sign;
    int dropped = exponent < -14 ? -1 - exponent : 13;
    uint32_t mantissa = (magnitude & 0x7fffff) | 0x800000;
    uint32_t rounded = (mantissa + (1u << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped;
    return sign | (rounded + (exponent < -14 ? 0 : (uint32_t)(exponent + 14) << 10));
}

#endif
