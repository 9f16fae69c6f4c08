// Floats by their bits, since isnan may always be false and subnormals may be flushed to zero.

const int EXPONENT_BITS = 0x7f800000;
const int EXPONENT_ONE = 0x00800000;
const int MAGNITUDE_BITS = 0x7fffffff;
const int NAN_BITS = 0x7fc00000;

bool is_finite(float x) {
    return (floatBitsToInt(x) & EXPONENT_BITS) != EXPONENT_BITS;
}

// v times a power of two that makes its square safe, at any magnitude. Zero where v is not finite.
vec4 rescaled(vec4 v) {
    ivec4 bits = floatBitsToInt(v);
    ivec4 exponent = max(bits & EXPONENT_BITS, EXPONENT_ONE);
    int top = max(max(exponent.x, exponent.y), max(exponent.z, exponent.w));
    vec4 mantissa = vec4((bits & MAGNITUDE_BITS) - exponent + EXPONENT_ONE);
    ivec4 power = max(exponent - top + (127 - 23) * EXPONENT_ONE, 0);
    return top == EXPONENT_BITS ? vec4(0.0) : mantissa * intBitsToFloat(power | (bits & ~MAGNITUDE_BITS));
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
    ivec4 bits = floatBitsToInt(v);
    ivec4 unless_zero = -ivec4(notEqual(bits, ivec4(~MAGNITUDE_BITS)));
    return intBitsToFloat(valid ? bits & unless_zero : ivec4(NAN_BITS));
}

vec3 finished(vec3 v, bool valid) {
    return finished(vec4(v, 0.0), valid).xyz;
}
