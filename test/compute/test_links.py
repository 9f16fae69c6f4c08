"""One dispatch interpolates a row's links, composes them with it, and takes the angles."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from quat_gpu_node.batch import Want
from quat_gpu_node.compute import Recipe, open_device
from quat_gpu_node.compute.links import Blend, LinkRole, make_links

INPUT, MOUNT, REFERENCE = LinkRole


@pytest.mark.parametrize("count", [1, 3000])
@pytest.mark.parametrize("roles", [[INPUT], [MOUNT, MOUNT], [REFERENCE], [INPUT] * 7 + [MOUNT, REFERENCE]])
@pytest.mark.parametrize("device", [{}, {"resident": True}, {"choice": "cpu"}], ids=str)
def test_links_agree_with_scipy(device, roles, count):
    rng, blends = np.random.default_rng(len(roles)), []
    own, (pre, post) = Rotation.random(count, random_state=1), Rotation.random(2, random_state=2)
    products = dict.fromkeys(LinkRole, Rotation.identity(count))
    for place, role in enumerate(roles):
        known = Rotation.random(50, random_state=place)
        (before, after), fraction = rng.integers(50, size=(2, count)), rng.random(count)
        # TF accepts a length that is a little off.
        blends.append(
            Blend(known.as_quat().astype(np.float32) * 1.004, before, after, fraction, place % 2, role)
        )
        step = (known[before].inv() * known[after]).as_rotvec() * fraction[:, None]
        link = known[before] * Rotation.from_rotvec(step)
        products[role] = products[role] * (link.inv() if place % 2 else link)
    recipe = Recipe(tuple(pre.as_quat()), tuple(post.as_quat()), invert=True)
    result = open_device(**device).process(
        own.as_quat(), (recipe,), Want.ALL, links=make_links(count, blends)
    )

    given = products[INPUT] if INPUT in roles else own
    expected = products[REFERENCE] * pre * given.inv() * products[MOUNT] * post
    assert (Rotation.from_euler("xyz", result.rpy) * expected.inv()).magnitude().max() < 3e-6
