// Interpolation along the short arc.

#include "quaternion.glsl"
#include "rows.glsl"

vec4 blend(int row) {
    vec4 a = unit(texelFetch(in_quat, row));
    vec4 b = unit(texelFetch(in_end, row));
    float t = texelFetch(in_fraction, row).x;
    vec4 q = SPHERICAL ? slerp(a, b, t) : nlerp(a, b, t);
    return finished(q, is_valid(a) && is_valid(b) && is_finite(t) && is_valid(q));
}

void main() {
    store_quats(EACH_ROW(blend));
}
