// Vectors turned by quaternions.

#include "matrix.glsl"
#include "rows.glsl"

vec3 rotate(int row) {
    vec4 q = unit(texelFetch(in_quat, ONE_QUAT ? 0 : row));
    vec3 v = texelFetch(in_vector, row).xyz;
    return finished(matrix_from_quat(q) * v, is_valid(q) && is_finite(v.x) && is_finite(v.y) && is_finite(v.z));
}

void main() {
    store_vectors(EACH_ROW(rotate));
}
