// Vectors turned by quaternions.

#include "matrix.glsl"
#include "rows.glsl"

vec3 rotate(int row) {
    vec4 q = unit(texelFetch(in_quat, ONE_QUAT ? 0 : row));
    vec3 v = texelFetch(in_vector, row).xyz;
    bool valid = is_valid(q) && is_finite(v.x) && is_finite(v.y) && is_finite(v.z);
    return finished(matrix_from_quat(q) * v, valid);
}

void main() {
    store_vectors(EACH_ROW(rotate));
}
