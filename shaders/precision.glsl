// Every shader starts with this. With FLOAT64, the same source computes in doubles.
//
// A number's high word holds its sign, its exponent and the start of its mantissa. A float has no low word.

#if FLOAT64

#define float double
#define vec2 dvec2
#define vec3 dvec3
#define vec4 dvec4
#define mat3 dmat3
#define mat4 dmat4

const int HIGH_MANTISSA_BITS = 20, EXPONENT_BIAS = 1023;
const float PI = 3.141592653589793lf;

uvec4 words(vec4 v, int i) {
    return uvec4(unpackDouble2x32(v.x)[i], unpackDouble2x32(v.y)[i], unpackDouble2x32(v.z)[i], unpackDouble2x32(v.w)[i]);
}

ivec4 high_words(vec4 v) { return ivec4(words(v, 1)); }
uvec4 low_words(vec4 v) { return words(v, 0); }

vec4 from_words(ivec4 high, uvec4 low) {
    return vec4(
        packDouble2x32(uvec2(low.x, high.x)), packDouble2x32(uvec2(low.y, high.y)),
        packDouble2x32(uvec2(low.z, high.z)), packDouble2x32(uvec2(low.w, high.w)));
}

// Textures cannot hold doubles, so `width` of them are the words of two texels of that width.
vec4 fetch_doubles(usamplerBuffer source, int index, int width) {
    uvec4 a = texelFetch(source, 2 * index), b = texelFetch(source, 2 * index + 1);
    if (width == 1) return from_words(ivec4(b.x), uvec4(a.x));
    if (width == 3) return from_words(ivec4(a.y, b.x, b.z, 0), uvec4(a.x, a.z, b.y, 0));
    return from_words(ivec4(a.yw, b.yw), uvec4(a.xz, b.xz));
}

#define samplerBuffer usamplerBuffer
#define texelFetch(source, index) fetch_doubles(source, index, width_of_##source)

#else

const int HIGH_MANTISSA_BITS = 23, EXPONENT_BIAS = 127;
const float PI = 3.14159265358979;

ivec4 high_words(vec4 v) { return floatBitsToInt(v); }
uvec4 low_words(vec4 v) { return uvec4(0); }
vec4 from_words(ivec4 high, uvec4 low) { return intBitsToFloat(high); }

#endif
