// Quaternions are (x, y, z, w).

#include "floats.glsl"
#include "trigonometry.glsl"

vec4 conjugate(vec4 q) {
    return vec4(-q.xyz, q.w);
}

// The Hamilton product: the rotation b, then a.
vec4 hamilton(vec4 a, vec4 b) {
    return vec4(a.w * b.xyz + b.w * a.xyz + cross(a.xyz, b.xyz), a.w * b.w - dot(a.xyz, b.xyz));
}

// Whichever of q and -q is on the short arc from the start.
vec4 nearer_sign(vec4 q, vec4 start) {
    return dot(start, q) < 0.0 ? -q : q;
}

vec4 nlerp(vec4 a, vec4 b, float t) {
    return unit(a + t * (nearer_sign(b, a) - a));
}

vec4 slerp(vec4 a, vec4 b, float t) {
    vec4 chord = nearer_sign(b, a) - a;
    vec4 tangent = chord - dot(a, chord) * a;
    float arc = atan2(length(tangent), abs(dot(a, b)));
    return unit(sine(t * arc + PI / 2.0) * a + sine(t * arc) * unit(tangent));
}
