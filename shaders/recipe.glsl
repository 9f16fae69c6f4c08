// A Recipe, as three texels. compute/gl/kernels.py packs them.

#include "rows.glsl"

struct Recipe {
    vec4 pre, post;
    float lock_cotangent, near_lock_cotangent, snap_cotangent;
    bool wxyz, invert;
};

Recipe load_recipe(int row) {
    int first = RECIPE_PER_ROW ? 3 * row : 0;
    vec4 rules = texelFetch(in_recipe, first + 2);
    int reading = int(rules.w);
    return Recipe(
        texelFetch(in_recipe, first), texelFetch(in_recipe, first + 1),
        rules.x, rules.y, rules.z,
        (reading & 1) != 0, (reading & 2) != 0);
}
