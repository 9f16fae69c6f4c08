// Quaternions or matrices to all that is wanted of them. The compiler drops the rest.

#include "flags.glsl"
#include "links.glsl"
#include "matrix.glsl"
#include "quaternion.glsl"
#include "recipe.glsl"
#include "sequence.glsl"

struct Row {
    vec4 quat;
    mat3 transposed;
    vec3 rpy;
    uint flags;
};

vec4 load_matrix_as_quat(int row) {
    mat3 m = unit_columns(transpose(mat3(
        texelFetch(in_matrix, 3 * row).xyz,
        texelFetch(in_matrix, 3 * row + 1).xyz,
        texelFetch(in_matrix, 3 * row + 2).xyz)));
    return is_rotation(m) ? quat_from_matrix(m) : vec4(0.0);
}

Row process(int row) {
    Recipe recipe = load_recipe(row);
    vec4 given = FROM_MATRIX ? load_matrix_as_quat(row) : texelFetch(in_quat, row);
#if LINKS
    Links links = load_links(row, recipe.link_count);
    given = links.replace_input ? links.given : given;
    recipe.pre = hamilton(links.reference, recipe.pre);
    recipe.post = hamilton(links.mount, recipe.post);
#endif

    vec4 q = FROM_MATRIX ? given : rescaled(given);
    if (!PLAIN) {
        q = recipe.wxyz && !FROM_MATRIX ? q.yzwx : q;
        q = recipe.invert ? conjugate(q) : q;
        q = hamilton(hamilton(recipe.pre, q), recipe.post);
    }
    if (PRE_PER_ROW) q = hamilton(unit(texelFetch(in_pre, row)), q);
    if (POST_PER_ROW) q = hamilton(q, unit(texelFetch(in_post, row)));

    bool valid = is_valid(q);
    mat3 t = transpose(matrix_from_quat(normalize(q)));
    vec4 zyx = as_zyx(q, recipe.sequence);
    uint flags = norm_flags(given) | lock_flags(zyx, recipe.lock_cotangent, recipe.near_lock_cotangent);
    return Row(
        finished(normalize(q), valid),
        mat3(finished(t[0], valid), finished(t[1], valid), finished(t[2], valid)),
        finished(angles_in(recipe.sequence, zyx, is_past(zyx, recipe.snap_cotangent)), valid),
        valid ? flags : INVALID);
}

void main() {
    Row r[4] = Row[4](EACH_ROW(process));
#if RESIDENT
    // This makes the block that llvmpipe allocates for each dispatch too large for glibc's thread cache.
    // A small one is reused by DDS's history, where each message then pins a whole page.
    barrier();
#endif
    if (WANT_QUAT) store_quats(r[0].quat, r[1].quat, r[2].quat, r[3].quat);
    if (WANT_MATRIX) store_matrices(r[0].transposed, r[1].transposed, r[2].transposed, r[3].transposed);
    if (WANT_RPY) store_vectors(r[0].rpy, r[1].rpy, r[2].rpy, r[3].rpy);
    if (WANT_FLAGS) store_flags(r[0].flags, r[1].flags, r[2].flags, r[3].flags);
}
