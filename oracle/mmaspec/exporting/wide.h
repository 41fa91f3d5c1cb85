// An integer in two's complement that holds every value here. The lowest limb comes first.
typedef struct { uint32_t limb[MACRO_LIMBS]; } NAME_wide;

// Limb i. Below the integer it is zero, and above it the sign.
MACRO_LOCAL uint32_t NAME_limb(const NAME_wide *x, int64_t i) {
    if (i >= MACRO_LIMBS) return x->limb[MACRO_LIMBS - 1] >> 31 != 0 ? UINT32_MAX : 0;
    return i < 0 ? 0 : x->limb[i];
}

MACRO_LOCAL NAME_wide NAME_widen_unsigned(uint64_t x) {
    NAME_wide out = {{(uint32_t)x, (uint32_t)(x >> 32)}};
    return out;
}

MACRO_LOCAL NAME_wide NAME_widen(int64_t x) {
    NAME_wide out = NAME_widen_unsigned((uint64_t)x);
    for (int i = 2; i < MACRO_LIMBS; i++) out.limb[i] = x < 0 ? UINT32_MAX : 0;
    return out;
}

MACRO_LOCAL uint64_t NAME_low_word(NAME_wide x) { return (uint64_t)x.limb[1] << 32 | x.limb[0]; }

MACRO_LOCAL int64_t NAME_narrow(NAME_wide x) {
    const uint64_t word = NAME_low_word(x);
    return word >> 63 != 0 ? ~(int64_t)~word : (int64_t)word;
}

MACRO_LOCAL NAME_wide NAME_wide_and(NAME_wide x, NAME_wide y) {
    for (int i = 0; i < MACRO_LIMBS; i++) x.limb[i] &= y.limb[i];
    return x;
}

MACRO_LOCAL NAME_wide NAME_wide_or(NAME_wide x, NAME_wide y) {
    for (int i = 0; i < MACRO_LIMBS; i++) x.limb[i] |= y.limb[i];
    return x;
}

MACRO_LOCAL NAME_wide NAME_wide_xor(NAME_wide x, NAME_wide y) {
    for (int i = 0; i < MACRO_LIMBS; i++) x.limb[i] ^= y.limb[i];
    return x;
}

MACRO_LOCAL NAME_wide NAME_wide_add(NAME_wide x, NAME_wide y) {
    uint64_t sum = 0;
    for (int i = 0; i < MACRO_LIMBS; i++) {
        sum = (sum >> 32) + x.limb[i] + y.limb[i];
        x.limb[i] = (uint32_t)sum;
    }
    return x;
}

MACRO_LOCAL NAME_wide NAME_wide_negate(NAME_wide x) {
    return NAME_wide_add(NAME_wide_xor(x, NAME_widen(-1)), NAME_widen(1));
}

MACRO_LOCAL NAME_wide NAME_wide_multiply(NAME_wide x, NAME_wide y) {
    NAME_wide out = NAME_widen(0);
    for (int i = 0; i < MACRO_LIMBS; i++) {
        uint64_t sum = 0;
        for (int j = 0; x.limb[i] != 0 && i + j < MACRO_LIMBS; j++) {
            sum = (sum >> 32) + out.limb[i + j] + (uint64_t)x.limb[i] * y.limb[j];
            out.limb[i + j] = (uint32_t)sum;
        }
    }
    return out;
}

MACRO_LOCAL NAME_wide NAME_wide_shift_right(NAME_wide x, int64_t n) {
    const int64_t whole = NAME_shift_right(n, 5);
    NAME_wide out;
    for (int i = 0; i < MACRO_LIMBS; i++) {
        const uint64_t above = NAME_limb(&x, i + whole + 1);
        out.limb[i] = (uint32_t)((above << 32 | NAME_limb(&x, i + whole)) >> (n & 31));
    }
    return out;
}

MACRO_LOCAL NAME_wide NAME_wide_shift_left(NAME_wide x, int64_t n) {
    return NAME_wide_shift_right(x, -n);
}

MACRO_LOCAL NAME_wide NAME_wide_low_bits(NAME_wide x, int64_t n) {
    const NAME_wide ones = NAME_widen(-1);
    return NAME_wide_and(x, NAME_wide_xor(NAME_wide_shift_left(ones, n), ones));
}

MACRO_LOCAL int64_t NAME_wide_bit_length(NAME_wide x) {
    int i = MACRO_LIMBS - 1;
    while (i > 0 && x.limb[i] == 0) i--;
    return 32 * i + NAME_bit_length(x.limb[i]);
}

MACRO_LOCAL int64_t NAME_wide_less(NAME_wide x, NAME_wide y) {
    return NAME_wide_add(x, NAME_wide_negate(y)).limb[MACRO_LIMBS - 1] >> 31;
}

MACRO_LOCAL int64_t NAME_wide_equal(NAME_wide x, NAME_wide y) {
    return NAME_wide_bit_length(NAME_wide_xor(x, y)) == 0;
}
