// Euler angles, in revolutions, to quaternions. The host names each factor's axis and its angle's column.

#include "quaternion.glsl"
#include "rows.glsl"

vec4 about(int axis, float revolutions) {
    vec4 q = vec4(0.0, 0.0, 0.0, sin_pi(0.5 - abs(revolutions)));
    q[axis] = sin_pi(revolutions);
    return q;
}

vec4 from_angles(int row) {
    vec3 angles = texelFetch(in_vector, row).xyz;
    vec4 q = hamilton(about(AXIS_0, angles[COLUMN_0]), about(AXIS_1, angles[COLUMN_1]));
    q = hamilton(q, about(AXIS_2, angles[COLUMN_2]));
    return finished(normalize(q), is_finite(angles.x) && is_finite(angles.y) && is_finite(angles.z));
}

void main() {
    store_quats(EACH_ROW(from_angles));
}
