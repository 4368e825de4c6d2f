"""The space in which teachers and students work: centred, scaled by powers of two, and no wider than is cheap."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from hcc.ir.arrays import Floats
from hcc.train.spaces import centre_and_spread

_WIDEST, _COMPONENTS = 199, 160
_FARTHEST = 24.0  # a wild value must not swamp a batch's gradient


@dataclass(frozen=True, eq=False)
class Space:
    """`(features - offset) * scale`, times `basis.T` for wide data. Weights take the basis in at the end."""

    offset: Floats
    scale: Floats
    basis: Floats | None

    def inputs(self, features: Floats) -> Floats:
        scaled = np.clip((features - self.offset) * self.scale, -_FARTHEST, _FARTHEST).astype(np.float32)
        inputs: Floats = scaled if self.basis is None else scaled @ self.basis.T
        return inputs

    def features(self, inputs: Floats) -> Floats:
        """Raw features that would give these inputs."""
        scaled = inputs if self.basis is None else inputs @ self.basis / np.square(self.basis[0]).sum()
        features: Floats = (scaled / self.scale + self.offset).astype(np.float32)
        return features

    def widened(self, weights: Floats) -> Floats:
        """Weights for inputs, as weights for scaled features."""
        return weights if self.basis is None else weights @ self.basis


def spaces(features: Floats, seed: int) -> list[Space]:
    """The space with one scale for all features and, if it differs, the one with a scale for each."""
    offset, spreads, _ = centre_and_spread(features)
    varies = spreads > 0
    common = float(np.sqrt(np.square(spreads[varies]).mean())) if varies.any() else 1.0
    shared, own = _inverse_power_of_two(np.full(len(offset), common)), np.where(varies, spreads, common)
    scales = [shared] if np.ptp(np.log2(own)) < 1 else [shared, _inverse_power_of_two(own)]
    return [_narrowed(Space(offset, scale, None), features, seed) for scale in scales]


def _inverse_power_of_two(spreads: Floats) -> Floats:
    powers: Floats = np.exp2(np.clip(-np.rint(np.log2(spreads)), -110, 110))
    return powers


def _narrowed(space: Space, features: Floats, seed: int) -> Space:
    if features.shape[1] <= _WIDEST:
        return space
    _, strengths, axes = randomized_svd(space.inputs(features), min(_COMPONENTS, len(features)), random_state=seed)
    spread = np.sqrt(np.square(strengths).mean() / len(features)) or 1.0
    return Space(space.offset, space.scale, (axes / spread).astype(np.float32))
