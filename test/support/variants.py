"""The variants of the shaders, found in `kernels`: its constants, and all that its functions can give."""

import inspect
from itertools import product

from quat_gpu_node.angles import SEQUENCES
from quat_gpu_node.batch import Want
from quat_gpu_node.compute.gl import kernels

# What each parameter can be, unless it is a bool.
VALUES = {
    "want": [*range(Want.ALL + 1), *(want | Want.NO_FLAGS for want in (Want.QUAT, Want.MATRIX, Want.RPY))],
    "euler": list(SEQUENCES),
}


def _variants_of(member):
    if isinstance(member, kernels.Kernel):
        return [member]
    if not inspect.isfunction(inspect.unwrap(member)):
        return []
    if inspect.signature(member).return_annotation != "Kernel":
        return []
    parameters = inspect.signature(member).parameters.values()
    values = [(False, True) if each.annotation == "bool" else VALUES[each.name] for each in parameters]
    return [member(*choice) for choice in product(*values)]


def _can_be_asked_for(kernel):
    """Matrices come with one recipe and no factors."""
    on = {name for name, value in kernel.switches.items() if value}
    return not ("FROM_MATRIX" in on and on & {"RECIPE_PER_ROW", "PRE_PER_ROW", "POST_PER_ROW"})


def _covering(variants):
    """A few variants, among which every two switches of a shader take all their values together."""
    pairs = {
        each: {(each.entry, *pair) for pair in product([(), *each.switches.items()], repeat=2)}
        for each in variants
    }
    missing, chosen = set().union(*pairs.values()), []
    while missing:
        chosen.append(max(variants, key=lambda each: len(pairs[each] & missing)))
        missing -= pairs[chosen[-1]]
    return chosen


_PUBLIC = [member for name, member in vars(kernels).items() if not name.startswith("_")]
ALL = [each for member in _PUBLIC for each in _variants_of(member) if _can_be_asked_for(each)]
COVERING = _covering(ALL)
