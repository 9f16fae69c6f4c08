// A Recipe, as three texels. compute/gl/kernels.py packs them.

#include "rows.glsl"
#include "sequence.glsl"

struct Recipe {
    vec4 pre, post;
    float lock_cotangent, near_lock_cotangent, snap_cotangent;
    bool wxyz, invert;
    Sequence sequence;
    int link_count;
};

Recipe load_recipe(int row) {
    int first = RECIPE_PER_ROW ? 3 * row : 0;
    vec4 rules = texelFetch(in_recipe, first + 2);
    int bits = int(rules.w);
    ivec3 axes = (ivec3(bits) >> ivec3(4, 6, 8)) & 3, order = (ivec3(bits) >> ivec3(10, 12, 14)) & 3;
    Sequence sequence = Sequence(axes, order, (bits & 4) != 0, (bits & 8) != 0);
    if (ONLY_ZYX) sequence = ZYX;
    return Recipe(
        texelFetch(in_recipe, first), texelFetch(in_recipe, first + 1),
        rules.x, rules.y, rules.z,
        (bits & 1) != 0, (bits & 2) != 0, sequence, bits >> 16);
}
