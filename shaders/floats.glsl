// Floats by their bits, since isnan may always be false and subnormals may be flushed to zero.

const int EXPONENT_ONE = 1 << HIGH_MANTISSA_BITS;
const int EXPONENT_BITS = (2 * EXPONENT_BIAS + 1) * EXPONENT_ONE;
const int MAGNITUDE_BITS = 0x7fffffff;
const int NAN_BITS = EXPONENT_BITS | EXPONENT_ONE / 2;

bool is_finite(float x) {
    return (high_words(vec4(x)).x & EXPONENT_BITS) != EXPONENT_BITS;
}

// v times a power of two that makes its square safe, at any magnitude. Zero where v is not finite.
vec4 rescaled(vec4 v) {
    ivec4 bits = high_words(v);
    ivec4 exponent = max(bits & EXPONENT_BITS, EXPONENT_ONE);
    int top = max(max(exponent.x, exponent.y), max(exponent.z, exponent.w));
    vec4 mantissa = vec4((bits & MAGNITUDE_BITS) - exponent + EXPONENT_ONE);
    if (FLOAT64 != 0) mantissa += vec4(low_words(v)) / 4294967296.0;
    ivec4 power = max(exponent - top + (EXPONENT_BIAS - HIGH_MANTISSA_BITS) * EXPONENT_ONE, 0);
    return top == EXPONENT_BITS ? vec4(0.0) : mantissa * from_words(power | (bits & ~MAGNITUDE_BITS), uvec4(0));
}

// v with a length of 1, or zero, which stands for "invalid" and stays zero through every product.
vec4 unit(vec4 v) {
    vec4 safe = rescaled(v);
    return safe * inversesqrt(max(dot(safe, safe), 1e-30));
}

vec3 unit(vec3 v) {
    return unit(vec4(v, 0.0)).xyz;
}

// For what has come through rescaled or unit.
bool is_valid(vec4 v) {
    return dot(v, v) > 0.0;
}

// What is stored for v: NaN in an invalid row, and never -0.0.
vec4 finished(vec4 v, bool valid) {
    ivec4 bits = high_words(v);
    ivec4 unless_zero = -ivec4(notEqual(bits, ivec4(~MAGNITUDE_BITS)));
    return from_words(valid ? bits & unless_zero : ivec4(NAN_BITS), valid ? low_words(v) : uvec4(0));
}

vec3 finished(vec3 v, bool valid) {
    return finished(vec4(v, 0.0), valid).xyz;
}
