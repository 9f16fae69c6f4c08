// Matrices act on column vectors, and m[i] is column i.

#include "floats.glsl"

mat3 matrix_from_quat(vec4 q) {
    float x = q.x, y = q.y, z = q.z, w = q.w;
    return transpose(mat3(
        1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y - w * z), 2.0 * (x * z + w * y),
        2.0 * (x * y + w * z), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z - w * x),
        2.0 * (x * z - w * y), 2.0 * (y * z + w * x), 1.0 - 2.0 * (x * x + y * y)));
}

mat3 unit_columns(mat3 m) {
    return mat3(unit(m[0]), unit(m[1]), unit(m[2]));
}

// Whether unit columns are free of skew, reflection and zeros.
bool is_rotation(mat3 m) {
    vec3 skew = abs(vec3(dot(m[0], m[1]), dot(m[1], m[2]), dot(m[2], m[0])));
    return all(lessThanEqual(skew, vec3(SKEW_TOLERANCE))) && dot(cross(m[0], m[1]), m[2]) > 0.5;
}

// The nearest rotation's quaternion, with w >= 0.
vec4 quat_from_matrix(mat3 m) {
    float trace = m[0][0] + m[1][1] + m[2][2];
    vec4 squares = vec4(2.0 * vec3(m[0][0], m[1][1], m[2][2]) - trace, trace) + 1.0;
    float xy = m[0][1] + m[1][0], xz = m[2][0] + m[0][2], yz = m[1][2] + m[2][1];
    float xw = m[1][2] - m[2][1], yw = m[2][0] - m[0][2], zw = m[0][1] - m[1][0];
    // Four times the outer product of q with itself. Its longest column lies along q, and one more
    // product with it squares the error.
    mat4 outer = mat4(
        squares.x, xy, xz, xw,
        xy, squares.y, yz, yw,
        xz, yz, squares.z, zw,
        xw, yw, zw, squares.w);
    vec4 first = squares.x > squares.y ? outer[0] : outer[1];
    vec4 second = squares.z > squares.w ? outer[2] : outer[3];
    vec4 q = normalize(outer * (max(squares.x, squares.y) > max(squares.z, squares.w) ? first : second));
    return q.w < 0.0 ? -q : q;
}
