// The angle of the rotation that takes one quaternion to another, from 0 to pi.

#include "quaternion.glsl"
#include "rows.glsl"

float angle(int row) {
    vec4 a = rescaled(texelFetch(in_quat, row)), b = rescaled(texelFetch(in_end, row));
    vec4 between = hamilton(conjugate(a), b);
    // Unlike an arccosine, this is as sharp near 0 as elsewhere.
    float half_angle = atan2(length(between.xyz), abs(between.w));
    return finished(vec4(min(2.0 * half_angle, MAX_OUTER_ANGLE)), is_valid(between)).x;
}

void main() {
    out_number[QUAD] = vec4(EACH_ROW(angle));
}
